package bulk

import (
	"context"
	"fmt"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/store"
)

// Existing is what a batch of rows has in common with records, and with those
// of its rows that have been added.
type Existing struct {
	req *Request

	// matched has the keys that are taken in the field Match.
	matched map[any]bool

	marks     *marks
	originals map[mark]source
}

// FindExisting looks among the published records, and those of a stage.
func (req *Request) FindExisting(ctx context.Context, r store.Reader, entries []Entry, stage int64) (*Existing, error) {
	x := (&Existing{req: req, marks: req.marksOf(entries)}).withNothing()
	if err := x.findMatched(ctx, r, entries, stage); err != nil {
		return nil, err
	}
	return x, x.findOriginals(ctx, r, stage)
}

// withNothing is for the same rows.
func (x *Existing) withNothing() *Existing {
	return &Existing{req: x.req, marks: x.marks, matched: map[any]bool{}, originals: map[mark]source{}}
}

func (x *Existing) add(e *Entry) {
	if key := x.req.matchKey(e.Input.Values); key != nil {
		x.matched[key] = true
	}
	from := source{row: e.number}
	if e.Source.Row != 0 {
		from.row = e.Source.Row
	}
	x.addOriginal(e.Input.Values, from)
}

// skips reports whether the row is to be left out.
func (x *Existing) skips(e *Entry) bool {
	return !e.kept && (x.matched[x.req.matchKey(e.Input.Values)] || x.req.Duplicates.skips(x.originalOf(e)))
}

// matchKey is what two records that match have in common. A lookup field
// ignores case, as it does in a filter.
func (req *Request) matchKey(values model.Record) any {
	if req.Match == nil {
		return nil
	}
	if text, ok := values[req.Match.Name].(string); ok && req.folds() {
		return model.Fold(text)
	}
	return values[req.Match.Name]
}

func (req *Request) folds() bool { return req.Match.Lookup && req.Match.Folded() }

func (x *Existing) findMatched(ctx context.Context, r store.Reader, entries []Entry, stage int64) error {
	var keys []any
	for _, e := range entries {
		if key := x.req.matchKey(e.Input.Values); key != nil {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	column := x.req.Match.Column()
	if x.req.folds() {
		column = x.req.Match.FoldedColumn()
	}
	return x.selectWhereIn(ctx, r, "DISTINCT "+column, column, keys, stage, func(row store.Row) error {
		var key any
		err := row.Scan(&key)
		x.matched[key] = true
		return err
	})
}

func (x *Existing) selectWhereIn(ctx context.Context, r store.Reader, list, column string, values []any, stage int64, each func(store.Row) error) error {
	query := fmt.Sprintf(`SELECT %s FROM %s WHERE %s IN %s AND (%s OR %s = $%d)`,
		list, x.req.Model.Table(), column, store.Placeholders(1, len(values)), model.Published, model.StageColumn, len(values)+1)
	return r.Query(ctx, query, append(values, stage), each)
}
