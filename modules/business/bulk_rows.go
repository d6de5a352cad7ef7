package business

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
	"github.com/gatehouse/gatehouse/store"
)

// maxBulkRows is how many rows one transaction takes.
const maxBulkRows = 1000

// A bulk is one caller's request to create many records, by tool or by import.
type bulk struct {
	call   tool.Call
	model  *model.Model
	mode   Mode
	dryRun bool

	// match, if set, is the field by which a row is known to exist.
	match *model.Field

	notes   []string
	columns []sheet.Binding
}

// An entry is one row. After create, it has problems, or an id, or was skipped.
type entry struct {
	line     int
	input    record.Input
	problems []tool.Problem
	id       string
}

// matchable lists the fields that the caller may match on, by value or by token.
func matchable(c tool.Caller, m *model.Model) []*model.Field {
	return slices.DeleteFunc(rights.Writable(c, m), func(f *model.Field) bool { return rights.See(c, f) == rights.Withheld })
}

func (b *bulk) matchOn(name string) error {
	fields := matchable(b.call.Caller, b.model)
	if b.match = b.model.Field(name); name != "" && !slices.Contains(fields, b.match) {
		return fmt.Errorf("rows can't be matched on %.40q: name one of %s", name, strings.Join(rights.Names(fields), ", "))
	}
	return nil
}

// parse makes an entry of one row. What the caller can fix is no error, but
// among the entry's problems.
func (b *bulk) parse(ctx context.Context, row sheet.Row) (entry, error) {
	in, problems, err := rights.Input(ctx, b.call, b.model, row.Values)
	if err != nil {
		return entry{}, err
	}
	problems = append(problems, row.Problems...)
	for _, f := range b.model.Fields {
		blamed := func(p tool.Problem) bool { return p.Field == f.Name || p.Field == "" }
		if mustBeGiven(f) && in.Values[f.Name] == nil && !slices.ContainsFunc(problems, blamed) {
			problems = append(problems, tool.Problem{Field: f.Name, Message: "is required"})
		}
	}
	// A skipped row would confirm a guess at a masked value.
	if b.matchKey(in.Values) != nil && !rights.Comparable(b.call.Caller, b.match) {
		text, _ := row.Values[b.match.Name].(string)
		_, tokens, err := b.call.Vault.Restore(ctx, text)
		if err != nil {
			return entry{}, err
		}
		if len(tokens) != 1 || tokens[0].Name != text {
			problems = append(problems, tool.Problem{Field: b.match.Name, Message: "is masked, so only a mask token can be matched on it: give one, or match on another field"})
		}
	}
	return entry{line: row.Line, input: in, problems: problems}, nil
}

// next parses the next row of a sheet, or gives io.EOF.
func (b *bulk) next(ctx context.Context, rows *sheet.Reader) (entry, error) {
	row, err := rows.Next()
	if err != nil {
		return entry{}, err
	}
	return b.parse(ctx, row)
}

var errTooManyRows = errors.New("too many rows")

// all parses a sheet that must fit into one transaction.
func (b *bulk) all(ctx context.Context, rows *sheet.Reader) (entries []entry, err error) {
	for len(entries) <= maxBulkRows {
		e, err := b.next(ctx, rows)
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return nil, errTooManyRows
}

// matchKey is what two records that match have in common. A lookup field
// ignores case, as it does in a filter.
func (b *bulk) matchKey(values model.Record) any {
	if b.match == nil {
		return nil
	}
	if text, ok := values[b.match.Name].(string); ok && b.folds() {
		return model.Fold(text)
	}
	return values[b.match.Name]
}

func (b *bulk) folds() bool { return b.match.Lookup && b.match.Folded() }

// existing finds the entries' keys among the published records, and those of a stage.
func (b *bulk) existing(ctx context.Context, r store.Reader, entries []entry, stage int64) (map[any]bool, error) {
	found := map[any]bool{}
	var args []any
	for _, e := range entries {
		if key := b.matchKey(e.input.Values); key != nil {
			args = append(args, key)
		}
	}
	if len(args) == 0 {
		return found, nil
	}
	column := b.match.Column()
	if b.folds() {
		column = b.match.FoldedColumn()
	}
	query := fmt.Sprintf(`SELECT DISTINCT %[1]s FROM %s WHERE %[1]s IN %[3]s AND (%s OR %s = $%d)`,
		column, b.model.Table(), store.Placeholders(1, len(args)), model.Published, model.StageColumn, len(args)+1)
	return found, r.Query(ctx, query, append(args, stage), func(row store.Row) error {
		var key any
		err := row.Scan(&key)
		found[key] = true
		return err
	})
}

// create stores the entries that have no problem, and whose key is not taken.
func (b *bulk) create(ctx context.Context, w *record.Writer, entries []entry, taken map[any]bool, stage int64) error {
	var waiting []*entry
	for i := range entries {
		if len(entries[i].problems) == 0 {
			waiting = append(waiting, &entries[i])
		}
	}
	// Of the rows that share a key, each waits to see whether the one before it is refused.
	for len(waiting) > 0 {
		var now, later []*entry
		var inputs []record.Input
		tried := map[any]bool{}
		for _, e := range waiting {
			switch key := b.matchKey(e.input.Values); {
			case key == nil, !taken[key] && !tried[key]:
				now, inputs, tried[key] = append(now, e), append(inputs, e.input), true
			case !taken[key]:
				later = append(later, e)
			}
		}
		if len(now) == 0 {
			break
		}
		ids, refused, err := w.CreateMany(ctx, b.model, inputs, stage)
		if err != nil {
			return err
		}
		for i, e := range now {
			if e.id = ids[i]; e.id == "" {
				e.problems = refused[i].Problems
			} else {
				taken[b.matchKey(e.input.Values)] = true
			}
		}
		waiting = later
	}
	return nil
}

// write creates the entries in one transaction, which an error must roll back.
// It returns them with their outcomes, and leaves parsed as it is.
func (b *bulk) write(ctx context.Context, tx *store.Tx, w *record.Writer, parsed []entry) (r Report, entries []entry, err error) {
	r, entries = b.newReport(), slices.Clone(parsed)
	// Or two calls with match_on could each miss the rows of the other.
	if err := w.Lock(ctx, b.model); err != nil {
		return r, nil, err
	}
	taken, err := b.existing(ctx, tx, entries, 0)
	if err == nil {
		err = b.create(ctx, w, entries, taken, 0)
	}
	if err != nil {
		return r, nil, err
	}
	b.count(&r, entries)
	if !b.conclude(&r) {
		return r, entries, errRowsFailed
	}
	return r, entries, nil
}

var errRowsFailed = errors.New("some rows failed, so none was created")
