package trail

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/store"
)

// lateRowsTable holds each block's lateRows.
const lateRowsTable = "audit_strays"

// rowsPerInsert is small, so that few different statements are ever prepared.
const rowsPerInsert = 32

// insert writes a block to the summary's tables.
func (b *block) insert(ctx context.Context, tx *store.Tx) error {
	if err := b.insertCounts(ctx, tx); err != nil {
		return err
	}
	if err := b.insertGroups(ctx, tx); err != nil {
		return err
	}
	if err := b.insertPlanRows(ctx, tx); err != nil {
		return err
	}
	return b.insertLateRows(ctx, tx)
}

func (b *block) insertCounts(ctx context.Context, tx *store.Tx) error {
	const into = `audit_blocks (block, hour, last_seq, calls, denials)`
	var rows [][]any
	for hour, count := range b.counts {
		rows = append(rows, []any{b.first, hour, b.last, count.Calls, count.Denials})
	}
	return insertRows(ctx, tx, into, rows)
}

func (b *block) insertGroups(ctx context.Context, tx *store.Tx) error {
	const into = `audit_groups (block, part, hour, kind, table_name, user_name, credential_id, tool, members)`
	rows := make([][]any, 0, len(b.groups))
	for key, members := range b.groups {
		part := len(rows) + 1 // only tells a block's groups apart
		rows = append(rows, []any{b.first, part, key.hour, string(key.kind), key.table, key.user, key.credential, key.tool, members})
	}
	return insertRows(ctx, tx, into, rows)
}

func (b *block) insertPlanRows(ctx context.Context, tx *store.Tx) error {
	const into = `audit_plans (block, seq, plan_id)`
	var rows [][]any
	for seq, plan := range b.planRows {
		rows = append(rows, []any{b.first, seq, plan})
	}
	return insertRows(ctx, tx, into, rows)
}

func (b *block) insertLateRows(ctx context.Context, tx *store.Tx) error {
	const into = lateRowsTable + ` (block, seq, query_id)`
	var rows [][]any
	for _, late := range b.lateRows {
		rows = append(rows, []any{b.first, late.seq, late.callID})
	}
	return insertRows(ctx, tx, into, rows)
}

// insertRows takes a table with its list of columns, and a value for each in every row.
func insertRows(ctx context.Context, tx *store.Tx, into string, rows [][]any) error {
	for batch := range slices.Chunk(rows, rowsPerInsert) {
		statement := `INSERT INTO ` + into + ` VALUES ` + store.Placeholders(len(batch), len(batch[0]))
		if _, err := tx.Exec(ctx, statement, slices.Concat(batch...)...); err != nil {
			return err
		}
	}
	return nil
}
