package trail

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/store"
)

// clockSkew is how far a replica's clock may be ahead of the one that wrote a row.
const clockSkew = 5 * time.Second

// lines reads the lines that have these seqs, newest first.
func (t *Trail) lines(ctx context.Context, seqs []int64) ([]Line, error) {
	if len(seqs) == 0 {
		return nil, nil
	}
	var p params
	query := `SELECT ` + listRowColumns + ` FROM audit WHERE seq IN ` + addList(&p, seqs) + ` ORDER BY seq`
	rows, err := store.Collect(ctx, t.store, scanRow, query, p...)
	if err != nil {
		return nil, err
	}
	inCalls := slices.DeleteFunc(slices.Clone(rows), func(r *Row) bool { return r.Type != store.Decided && r.Type != store.Approval })
	byCall, err := t.rowsOfCalls(ctx, listRowColumns, inCalls)
	if err != nil {
		return nil, err
	}
	var lines []Line
	for _, r := range slices.Backward(rows) {
		line := Line{Row: r, Rows: []*Row{r}, Plan: planOf(byCall[r.QueryID])}
		if line.IsCall() {
			line.Rows = byCall[r.QueryID]
			if line.last(store.Decided).seq != r.seq {
				continue // the call was decided again, and that is its line
			}
		}
		lines = append(lines, line)
	}
	return lines, t.addRepeatedPlans(ctx, lines)
}

// rowsOfCalls returns the rows of each call, from the one before its given row on.
// They are within a block's length of it, or else in lateRowsTable. from is oldest first.
func (t *Trail) rowsOfCalls(ctx context.Context, columns string, from []*Row) (map[string][]*Row, error) {
	byCall := map[string][]*Row{}
	read := func(query string, p params) error {
		rows, err := store.Collect(ctx, t.store, scanRow, `SELECT `+columns+` FROM audit WHERE `+query, p...)
		for _, r := range rows {
			byCall[r.QueryID] = append(byCall[r.QueryID], r)
		}
		return err
	}
	var calls []string
	start := 0
	for i, r := range from {
		byCall[r.QueryID] = append(byCall[r.QueryID], r)
		if calls = append(calls, r.QueryID); i+1 < len(from) && from[i+1].seq <= r.seq+blockRows {
			continue // one read serves both
		}
		p := params{from[start].seq - 1, r.seq + blockRows}
		query := `seq BETWEEN $1 AND $2 AND query_id IN ` + addList(&p, calls[start:])
		if err := read(query, p); err != nil {
			return nil, err
		}
		start = i + 1
	}
	if len(calls) > 0 {
		var p params
		query := `seq IN (SELECT seq FROM ` + lateRowsTable + ` WHERE query_id IN ` + addList(&p, calls) + `)`
		if err := read(query, p); err != nil {
			return nil, err
		}
	}
	for call, rows := range byCall {
		byCall[call] = sortedBySeq(rows)
	}
	return byCall, nil
}

// LineOf returns the line that the row with this id belongs to, with whole
// payloads, or store.ErrNotFound.
func (t *Trail) LineOf(ctx context.Context, id string) (Line, error) {
	r, err := scanRow(t.store.QueryRow(ctx, `SELECT `+fullRowColumns+` FROM audit WHERE id = $1`, asStored(id)))
	if err != nil || r.QueryID == r.ID {
		return Line{Row: r, Rows: []*Row{r}}, err
	}
	start, err := t.firstRowOfCall(ctx, r)
	if err != nil {
		return Line{}, err
	}
	byCall, err := t.rowsOfCalls(ctx, fullRowColumns, []*Row{start, r})
	if err != nil {
		return Line{}, err
	}
	line := Line{Rows: byCall[r.QueryID], Plan: planOf(byCall[r.QueryID])}
	line.Row = cmp.Or(line.last(store.Decided), r)
	lines := []Line{line}
	err = t.addRepeatedPlans(ctx, lines)
	return lines[0], err
}

// firstRowOfCall finds the first row of r's call that still exists. It is close by, or
// else soon after the time in the call's id.
func (t *Trail) firstRowOfCall(ctx context.Context, r *Row) (*Row, error) {
	const first = `SELECT ` + fullRowColumns + ` FROM audit WHERE query_id = $1 AND `
	near, err := scanRow(t.store.QueryRow(ctx, first+`seq BETWEEN $2 AND $3 ORDER BY seq LIMIT 1`, r.QueryID, r.seq-blockRows, r.seq))
	if err != nil || near.Type == store.Attempted {
		return near, err
	}
	var since ulid.ULID
	call, _ := ulid.Parse(r.QueryID) // for an edited one, the search starts with the log
	_ = since.SetTime(ulid.Timestamp(call.Timestamp().Add(-clockSkew)))
	far, err := scanRow(t.store.QueryRow(ctx, first+`id BETWEEN $2 AND $3 ORDER BY id LIMIT 1`, r.QueryID, since.String(), near.ID))
	if errors.Is(err, store.ErrNotFound) {
		return near, nil
	}
	return far, err
}
