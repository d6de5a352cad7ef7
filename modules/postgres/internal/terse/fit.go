package terse

import "sort"

// SmallestTable is about the fewest bytes that a table takes.
const SmallestTable = 60

// fewestColumns is the least that is worth giving of a table, other than the first, that has more.
const fewestColumns = 10

// inFull gives up at the first table that doesn't fit.
func inFull(entries []Entry, room int) (tables []table, whole bool) {
	room += len(",")
	for _, e := range entries {
		t := e.table(detail{})
		if room -= sizeOf(t) + len(","); room < 0 {
			return nil, false
		}
		tables = append(tables, t)
	}
	return tables, true
}

// shortened has as much of the first table as fits, and then as many of the next as leave
// some bytes spare. One of those that would crowd out the next few is cut.
func shortened(entries []Entry, room, spare int) []table {
	const sharers = 4
	// Below this, a table is of an ordinary size, and is better left out than cut.
	ordinary := room / sharers
	first := entries[0].fitted(room)
	if room -= sizeOf(first); room < 0 || len(first.Columns) == 0 && first.ColumnsLeftOut > 0 {
		return nil
	}
	tables := []table{first}
	room -= spare
	for i, e := range entries[1:] {
		share := max(ordinary, room/min(sharers, len(entries)-1-i))
		t := e.table(detail{})
		if size := sizeOf(t); size >= 2*share || size >= room && size >= ordinary {
			t = e.fitted(min(room, share) - len(","))
		}
		if room -= sizeOf(t) + len(","); room < 0 || t.ColumnsLeftOut > 0 && len(t.Columns) < fewestColumns {
			break
		}
		tables = append(tables, t)
	}
	return tables
}

// fitted is whole if that fits. Otherwise it loses the ends of its texts and enums, then
// the catalog's comments, and then its last columns. What remains may still be too large.
func (e Entry) fitted(room int) table {
	const shortestText, runesPerValue = 40, 8
	if t := e.table(detail{}); sizeOf(t) <= room {
		return t
	}
	keeping := func(more int) detail {
		return detail{textRunes: shortestText + more, enumValues: (shortestText + more) / runesPerValue}
	}
	if tooMany := sort.Search(max(1, room*runesPerValue), func(more int) bool { return sizeOf(e.table(keeping(more))) > room }); tooMany > 0 {
		return e.table(keeping(tooMany - 1))
	}
	least := keeping(0)
	least.noComments = true
	return e.table(least).within(room)
}

// within keeps as many columns as fit, which may be none.
func (t table) within(room int) table {
	first := func(n int) table {
		cut := t
		cut.Columns, cut.ColumnsLeftOut = t.Columns[:n], len(t.Columns)-n
		return cut
	}
	if sizeOf(t) <= room {
		return t
	} else if sizeOf(t.Keys) > room/4 {
		t.Keys = nil
	}
	return first(sort.Search(len(t.Columns), func(n int) bool { return sizeOf(first(n+1)) > room }))
}
