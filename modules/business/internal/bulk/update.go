package bulk

import (
	"cmp"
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

// keyProbes are the row's key as it is spelled, and in any case. They are the same for
// what has no case, and for a mask token, which goes by its exact value.
func (req *Request) keyProbes(e *Entry) (exact, folded probe) {
	f, v := req.Match, e.Input.Values[req.Match.Name]
	anyCase := search{f, f.Folded() && (f.Lookup || rights.MayCompare(req.Call.Caller, f))}
	return probe{search{f, false}, v}, probe{anyCase, anyCase.key(v)}
}

// findKeys gives each entry's hit: that of its exact key, or else that in any case.
// The probe that may have an index goes first, and the other only where it can matter.
func (req *Request) findKeys(ctx context.Context, r store.Reader, entries []Entry) ([]hit, error) {
	found, hits := findings{}, make([]hit, len(entries))
	for _, again := range []bool{false, true} {
		var probes []probe
		for i := range entries {
			exact, folded := req.keyProbes(&entries[i])
			switch lookup := req.Match.Lookup; {
			case exact.key == nil, again && exact == folded:
			case lookup && !again, !lookup && again && found[exact].count == 0:
				probes = append(probes, folded)
			case !again, lookup && found[folded].count > 1:
				probes = append(probes, exact)
			}
		}
		if err := found.add(ctx, r, probes); err != nil {
			return nil, err
		}
	}
	for i := range entries {
		exact, folded := req.keyProbes(&entries[i])
		hits[i] = cmp.Or(found[exact], found[folded])
	}
	return hits, nil
}

// A recordID is apart from any key that has the same text.
type recordID string

// findTargets gives each entry the record that it updates, if it has one. first has
// the row so far for each recordID, and for the key of each new record.
func (req *Request) findTargets(ctx context.Context, r store.Reader, entries []Entry, first map[any]int) error {
	hits, err := req.findKeys(ctx, r, entries)
	if err != nil {
		return err
	}
	var ids []string
	for _, h := range hits {
		if h.count == 1 {
			ids = append(ids, h.id)
		}
	}
	found, err := record.GetEach(ctx, r, req.Model, ids)
	if err != nil {
		return err
	}
	stored := make(map[string]model.Record, len(found))
	for _, values := range found {
		stored[values[model.ID].(string)] = values
	}
	for i := range entries {
		e := &entries[i]
		_, folded := req.keyProbes(e)
		key, h := canonical(folded.key), hits[i]
		if key == nil || e.blames(req.Match) {
			continue
		}
		refuse := func(field, format string, args ...any) {
			e.problems, e.matched = append(e.problems, tool.Problem{Field: field, Message: fmt.Sprintf(format, args...)}), true
		}
		if row := cmp.Or(first[key], first[recordID(h.id)]); row > 0 {
			refuse(req.Match.Name, "is the same as in row %d, so both rows are for one record: keep one of them", row)
			continue
		}
		switch {
		case h.count > 1:
			refuse(req.Match.Name, "matches %d records, so it can't tell which to update: match on a field that is unique", h.count)
		case h.count == 1 && e.Input.Lines != nil:
			refuse(rights.Lines, "can't be changed by matching: leave them out, or use %s__update", req.Model.Name)
		case h.count == 1:
			e.Target, e.matched = stored[h.id], true
		}
		if h.count == 1 {
			key = recordID(h.id)
		}
		if h.count <= 1 {
			first[key] = e.place()
		}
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
