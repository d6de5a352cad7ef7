package bulk

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

// OnMatch says what becomes of a row that matches a record.
type OnMatch string

// The choices. "" is Skip.
const (
	Skip   OnMatch = "skip"
	Update OnMatch = "update"
)

// hasGuess reports whether the row gives a value that the caller may not compare with
// the stored one. To count such a row as unchanged would confirm the guess.
func (req *Request) hasGuess(ctx context.Context, given map[string]any, parsed model.Record) bool {
	return slices.ContainsFunc(req.Model.Fields, func(f *model.Field) bool {
		return parsed[f.Name] != nil && !req.mayCompare(ctx, f, given[f.Name])
	})
}

// findTargets gives each entry the record that it updates, if it has one. first
// has the row of each key so far.
func (req *Request) findTargets(ctx context.Context, r store.Reader, entries []Entry, first map[any]int) error {
	hits, err := req.findMatches(ctx, r, entries, 0)
	if err != nil {
		return err
	}
	var ids []any
	for _, h := range hits {
		ids = append(ids, h.id)
	}
	stored, err := record.ByID(ctx, r, req.Model, ids)
	if err != nil {
		return err
	}
	for i := range entries {
		e := &entries[i]
		key := req.matchKey(e.Input.Values)
		if key == nil || e.blames(req.Match) {
			continue
		}
		refuse := func(field, format string, args ...any) {
			e.problems, e.matched = append(e.problems, tool.Problem{Field: field, Message: fmt.Sprintf(format, args...)}), true
		}
		if row, repeated := first[key]; repeated {
			refuse(req.Match.Name, "is the same as in row %d, so both rows are for one record: keep one of them", row)
			continue
		}
		switch h := hits[key]; {
		case h.count > 1:
			refuse(req.Match.Name, "matches %d records, so it can't tell which to update: match on a field that is unique", h.count)
		case h.count == 1 && e.Input.Lines != nil:
			refuse(rights.Lines, "can't be changed by matching: leave them out, or use %s__update", req.Model.Name)
		case h.count == 1:
			e.Target, e.matched = stored[h.id], true
		}
		first[key] = e.place()
	}
	return nil
}

// changes are the row's values but for its key, whose case stays as it is stored.
func (req *Request) changes(e *Entry) model.Record {
	values := maps.Clone(e.Input.Values)
	delete(values, req.Match.Name)
	return values
}

// update changes the records from which their rows differ.
func (req *Request) update(ctx context.Context, w *record.Writer, entries []Entry) error {
	var changed []*Entry
	var stored []model.Record
	var inputs []record.Input
	for i := range entries {
		e := &entries[i]
		if e.Target == nil || len(e.problems) > 0 {
			continue
		}
		values := req.changes(e)
		differs := func(name string) bool { return values[name] != e.Target[name] }
		if e.guesses || slices.ContainsFunc(slices.Collect(maps.Keys(values)), differs) {
			changed, stored, inputs = append(changed, e), append(stored, e.Target), append(inputs, record.Input{Values: values})
		}
	}
	if len(changed) == 0 {
		return nil
	}
	refused, err := w.UpdateMany(ctx, req.Model, stored, inputs)
	if err != nil {
		return err
	}
	for i, e := range changed {
		if r := refused[i]; r != nil {
			e.problems = r.Problems
		} else {
			e.Updated = true
		}
	}
	return nil
}
