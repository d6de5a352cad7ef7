package journal

import (
	"context"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/store"
)

// A statement does no harm if it runs twice, as it may after a lost answer.
type statement struct {
	query string
	args  []any
}

func (s statement) run(ctx context.Context, tx *store.Tx) error {
	_, err := tx.Exec(ctx, s.query, s.args...)
	return err
}

// queue leaves an error to the transaction's next statement, or its commit.
func (s statement) queue(tx *store.Tx) { tx.Queue(s.query, s.args...) }

// A row has a value for each of the rowColumns.
type row [12]any

const rowColumns = `audit_id, try, plan_id, credential_id, approvers, in_store, state, txn, written_at, expires_at, brief, images`

func insert(rows ...row) statement {
	args := make([]any, 0, len(rows)*len(row{}))
	for _, r := range rows {
		args = append(args, r[:]...)
	}
	return statement{`INSERT INTO journal (` + rowColumns + `) VALUES ` + store.Placeholders(len(rows), len(row{})) + ` ON CONFLICT (audit_id, try) DO NOTHING`, args}
}

// mark ends pending entries as Done or Void. It leaves alone one that was settled
// meanwhile, as that may be undone by now.
func mark(to State, entries ...*Entry) statement {
	set := `state = 'done'`
	if to == Void {
		set = `state = 'void', ` + dropImages
	}
	var ids, tries []string
	var args []any
	for _, e := range entries {
		args = append(args, e.ID, e.try)
		ids, tries = append(ids, fmt.Sprintf("$%d", len(args)-1)), append(tries, fmt.Sprintf("$%d", len(args)))
	}
	// With "+ 0", only the ids are looked up in the index, not each pair of an id and a try.
	return statement{fmt.Sprintf(`UPDATE journal SET %s WHERE state = 'pending' AND audit_id IN (%s) AND try + 0 IN (%s)`,
		set, strings.Join(ids, ","), strings.Join(tries, ",")), args}
}
