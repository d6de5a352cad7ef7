package records

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// A span is a record, or a line, as it stood before and after one write. An
// amount in its history needs that, as it is in the currency of its time.
type span struct{ before, after record }

// spans has, for each entry of the view's history, the record and each changed line by id.
func (cl *Client) spans(ctx context.Context, v *View) ([]map[string]span, error) {
	m, lines := v.Model, cl.Model(v.Model.Lines)
	newer, err := cl.newerEntries(ctx, v)
	if err != nil {
		return nil, err
	}
	states := map[string]record{v.ID: v.stored.Value}
	for _, line := range v.stored.Value.lines() {
		states[line.id()] = line
	}
	var all []map[string]span
	var ofRecord, ofLines []record
	for i, e := range slices.Concat(newer, v.stored.History) {
		own := m.stepBack(states, v.ID, e.Changes)
		spans := map[string]span{v.ID: own}
		for j := 0; lines != nil && j < len(e.Lines); j++ {
			s := lines.stepBack(states, e.Lines[j].ID, e.Lines[j].Changes)
			s.before[lines.Parent], s.after[lines.Parent] = v.ID, v.ID
			lines.inherit(s.before, own.before)
			lines.inherit(s.after, own.after)
			spans[e.Lines[j].ID] = s
			if i >= len(newer) {
				ofLines = append(ofLines, s.before, s.after)
			}
		}
		if i >= len(newer) {
			all, ofRecord = append(all, spans), append(ofRecord, own.before, own.after)
		}
	}
	if err = cl.addCurrencies(ctx, m, ofRecord); lines != nil {
		err = cmp.Or(err, cl.addCurrencies(ctx, lines, ofLines))
	}
	return all, err
}

// stepBack takes one write off the state of a record.
func (m *Model) stepBack(states map[string]record, id string, changes []storedChange) span {
	s := span{after: record{}}
	for _, f := range m.readable() {
		s.after[f.Name] = states[id][f.Name]
	}
	s.before = maps.Clone(s.after)
	for _, c := range changes {
		s.before[c.Field], s.after[c.Field] = c.Before, c.After
	}
	states[id] = s.before
	return s
}

// newerEntries are those between the record as it stands and an older page of
// its history, if a currency could have changed in them.
func (cl *Client) newerEntries(ctx context.Context, v *View) (newer []storedEntry, err error) {
	if v.below == 0 || !slices.ContainsFunc(v.Model.Fields, func(f *Field) bool { return cl.setsCurrency(v.Model, f) }) {
		return nil, nil
	}
	for below := int64(0); ; {
		s, err := cl.get(ctx, v.Model, arguments{"id": v.ID, "history": true, "history_before": below})
		if err != nil {
			return nil, err
		}
		for _, e := range s.History {
			if below = e.Version; below < int64(v.below) {
				return newer, nil
			}
			newer = append(newer, e)
		}
		if !s.MoreHistory {
			return newer, nil
		}
	}
}
