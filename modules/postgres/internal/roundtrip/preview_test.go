package roundtrip

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A promise is a row as a preview has it. Its free columns may have other values.
type promise struct {
	values map[string]string
	free   []string
}

func (p promise) admits(values map[string]string, ignored ...string) bool {
	for name, value := range p.values {
		if values[name] != value && !slices.Contains(p.free, name) && !slices.Contains(ignored, name) {
			return false
		}
	}
	return len(values) == len(p.values)
}

// checkEffect holds a preview to what the generator knows of the write.
func (w *world) checkEffect(c call, e tool.Effect) {
	if e.Unchecked || e.AwaitsTrial {
		w.Fatalf("it is unchecked: %s", e.Warning)
	}
	for _, change := range e.Tables {
		w.Logf("shown: %+v", shown(change))
		w.count("previews with a " + string(change.Cause))
		if change.Rows == nil && change.Cause != tool.CauseTrigger {
			w.Fatalf("%s has no rows: %s", change.Table, change.Note)
		}
		for _, name := range change.NotCompared {
			if w.count("columns not compared"); !w.hides(c.statements[max(change.Statement, 1)-1].unsteady, change.Table, name) {
				w.Fatalf("%s of %s is not compared, though it doesn't change by itself", name, change.Table)
			}
		}
	}
}

func shown(change tool.TableChange) string {
	text := fmt.Sprintf("%d %s by %s +%d ~%d -%d %q, not compared %q", change.Statement, change.Table, change.Cause,
		change.Inserted, change.Updated, change.Deleted, change.Columns, change.NotCompared)
	if change.Rows != nil {
		for r := range change.Rows {
			text += "\n  " + join(r.Before, " ", spell) + " → " + join(r.After, " ", spell)
		}
	}
	return text
}

// checkKept applies a preview to the tables as they were, and expects them as they are.
func (w *world) checkKept(e tool.Effect, before, after dump) {
	promised, counted, listed := map[string][]promise{}, map[string]int64{}, map[string]bool{}
	for table, rows := range before {
		for _, r := range rows {
			promised[table] = append(promised[table], promise{values: r.values})
		}
	}
	for _, change := range e.Tables {
		t, table := w.find(change.Table)
		if change.Cause == tool.CauseTrigger {
			promised[table], counted[table] = applyCounts(t, promised[table], change), counted[table]+change.Inserted+change.Updated
		} else {
			promised[table], listed[table] = w.applyRows(t, promised[table], change), true
		}
	}
	for table, n := range counted {
		if made := len(after.without(before)[table]); !listed[table] && int64(made) > n {
			w.Fatalf("triggers wrote %d rows of %s, and were shown to write %d", made, table, n)
		}
	}
	for _, table := range slices.Concat(slices.Sorted(maps.Keys(promised)), slices.Sorted(maps.Keys(after))) {
		if !matches(promised[table], after[table]) {
			w.Fatalf("%s is not as it was shown. The write did:%s", table, w.bag(after, nothing).minus(w.bag(before, nothing)))
		}
	}
}

// applyCounts is for the two triggers that change other rows: they add to the log, or keep a sum.
func applyCounts(t *table, rows []promise, change tool.TableChange) []promise {
	for i := range rows {
		if t != nil {
			rows[i].free = slices.Concat(rows[i].free, namesOf(t.total, t.stamp, t.version))
		}
	}
	entry := promise{map[string]string{"id": "", "at": "", "what": ""}, []string{"id", "at", "what"}}
	return append(rows, slices.Repeat([]promise{entry}, int(change.Inserted))...)
}

func namesOf(columns ...*column) (names []string) {
	for _, c := range columns {
		if c != nil {
			names = append(names, c.name)
		}
	}
	return names
}

func (w *world) applyRows(t *table, rows []promise, change tool.TableChange) []promise {
	// A trial can't see a stamp that has the value of the same second or day already.
	free := slices.Concat(change.NotCompared, namesOf(t.stamp))
	byName := func(values []*string) map[string]string {
		named := map[string]string{}
		for i, value := range values {
			named[change.Columns[i]] = spell(value)
		}
		return named
	}
	var made []promise
	counts := map[[2]bool]int64{}
	for r := range change.Rows {
		counts[[2]bool{r.Before != nil, r.After != nil}]++
		old, next := byName(r.Before), promise{byName(r.After), free}
		if r.Before != nil {
			i := slices.IndexFunc(rows, func(p promise) bool { return maps.Equal(p.values, old) })
			if i < 0 {
				i = slices.IndexFunc(rows, func(p promise) bool { return p.admits(old, namesOf(t.stamp)...) })
			}
			if i < 0 {
				w.Fatalf("%s was shown to have a row that it lacks: %v", change.Table, old)
			}
			next.free, rows = slices.Concat(next.free, rows[i].free), slices.Delete(rows, i, i+1)
		}
		if r.After != nil {
			made = append(made, next)
		}
	}
	if counts[[2]bool{false, true}] != change.Inserted || counts[[2]bool{true, true}] != change.Updated || counts[[2]bool{true, false}] != change.Deleted {
		w.Fatalf("the rows of %s are not those that are counted", change.Table)
	}
	return append(rows, made...)
}

// matches reports whether each promise can be given a row of its own, with none left over.
func matches(promises []promise, rows []row) bool {
	holder := map[int]int{}
	var seat func(p int, tried map[int]bool) bool
	seat = func(p int, tried map[int]bool) bool {
		for i, r := range rows {
			if !tried[i] && promises[p].admits(r.values) {
				tried[i] = true
				if other, taken := holder[i]; !taken || seat(other, tried) {
					holder[i] = p
					return true
				}
			}
		}
		return false
	}
	for p := range promises {
		if !seat(p, map[int]bool{}) {
			return false
		}
	}
	return len(promises) == len(rows)
}
