package terse

import "sort"

// SmallestTable is about the fewest bytes that a table takes.
const SmallestTable = 60

// inFull gives up at the first table that doesn't fit.
func inFull(entries []Entry, room int) (tables []table, whole bool) {
	for _, e := range entries {
		t := e.table(detail{})
		if room -= sizeOf(t) + len(","); room < 0 {
			return nil, false
		}
		tables = append(tables, t)
	}
	return tables, true
}

// shortened has the first tables, as many as fit. One that would crowd out the next few
// loses the ends of its texts and enums, and then its last columns.
func shortened(entries []Entry, room int) (tables []table) {
	const sharers = 4
	// Below this, a table is of an ordinary size, and is better left out than cut.
	ordinary := room / sharers
	for i, e := range entries {
		share := max(ordinary, room/min(sharers, len(entries)-i))
		var t table
		for _, d := range []detail{{}, {textRunes: 1000, enumValues: 200}, {textRunes: 200, enumValues: 20}, {textRunes: 60, enumValues: 5}} {
			if t = e.table(d); sizeOf(t) < share {
				break
			}
		}
		if size := sizeOf(t); size >= room && (i == 0 || size >= ordinary) || size >= 2*share {
			t = t.within(min(room, share) - len(","))
		}
		if room -= sizeOf(t) + len(","); room < 0 || len(t.Columns) == 0 && t.ColumnsLeftOut > 0 {
			break
		}
		tables = append(tables, t)
	}
	return tables
}

// within keeps as many columns as fit, which may be none.
func (t table) within(room int) table {
	first := func(n int) table {
		cut := t
		cut.Columns, cut.ColumnsLeftOut = t.Columns[:n], len(t.Columns)-n
		return cut
	}
	if sizeOf(t.Keys) > room/2 {
		t.Keys = nil
	}
	return first(sort.Search(len(t.Columns), func(n int) bool { return sizeOf(first(n+1)) > room }))
}
