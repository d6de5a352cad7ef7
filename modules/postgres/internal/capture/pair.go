package capture

import (
	"cmp"
	"slices"
)

// pair makes rows of the versions, in the order of their keys.
func (f *finder) pair() []Row {
	rows := make([]Row, 0, max(len(f.gone), len(f.made)))
	add := func(before, after *version) {
		rows = append(rows, Row{Images{before.record, after.record}, Images{before.shown, after.shown}, f.written[before.place]})
	}
	gone, made := slices.Clone(f.gone), slices.Clone(f.made)
	// match pairs the versions for which both functions give the same text, unless that is empty.
	match := func(ofGone, ofMade func(*version) string) {
		if len(gone) == 0 || len(made) == 0 {
			return
		}
		waiting, taken := map[string][]*version{}, map[place]bool{}
		for _, v := range made {
			text := ofMade(v)
			waiting[text] = append(waiting[text], v)
		}
		gone = slices.DeleteFunc(gone, func(v *version) bool {
			text := ofGone(v)
			if text == "" || len(waiting[text]) == 0 {
				return false
			}
			add(v, waiting[text][0])
			taken[waiting[text][0].place], waiting[text] = true, waiting[text][1:]
			return true
		})
		made = slices.DeleteFunc(made, func(v *version) bool { return taken[v.place] })
	}
	by := func(positions []int) func(*version) string {
		return func(v *version) string { return "(" + v.record.Values().At(positions).Text() }
	}

	match(func(v *version) string { return v.table + v.next }, func(v *version) string { return v.table + v.ctid })
	if key := f.change.Positions(f.table.Key); f.table.Partitioned() {
		// Nothing leads from a row to where it has moved. Its values do, as far as they were left.
		if len(key) > 0 {
			match(by(key), by(key))
		}
		if left := f.unassigned(); !f.table.Write.Inserts {
			for n := len(left); n >= 0; n-- {
				match(by(left[:n]), by(left[:n]))
			}
		}
	}
	for _, v := range gone {
		add(v, new(version))
	}
	for _, v := range made {
		add(new(version), v)
	}
	return f.sorted(rows)
}

// unassigned has the positions of the columns that the statement doesn't set.
func (f *finder) unassigned() (positions []int) {
	for i, c := range f.table.Columns {
		if _, set := f.table.Write.Set[c.Name]; !set && !c.Generated {
			positions = append(positions, i)
		}
	}
	return positions
}

// sorted goes by what a person sees, so that the order doesn't give a masked key away.
func (f *finder) sorted(rows []Row) []Row {
	type entry struct {
		Row
		order string
	}
	if len(rows) < 2 {
		return rows
	}
	entries, key := make([]entry, len(rows)), f.change.Positions(f.table.Key)
	for i, row := range rows {
		values := cmp.Or(row.Shown.Before, row.Shown.After, row.Before, row.After).Values()
		if len(key) > 0 {
			values = values.At(key)
		}
		entries[i] = entry{row, values.Text()}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return compareTexts(a.order, b.order) })
	for i, e := range entries {
		rows[i] = e.Row
	}
	return rows
}
