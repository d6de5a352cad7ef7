package undo

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
)

// amendments is how often a value is set again. The second shows whether it moves each time.
const amendments = 2

// enforce makes edits, and then sets again what triggers have put in place of the values asked
// for, as one does that derives a column when another changes. It returns the net change, and
// the rows that still have other values.
//
// A column changes by itself if a trigger overrides even that: with the time, or each time with
// another value, as a counter of versions does. Only such a column is excused.
func (u *undoing) enforce(edits []edit, last bool) (net capture.Step, astray []*table, err error) {
	step, err := u.apply(edits, last)
	net = step
	for round := 0; err == nil; round++ {
		astray = nil
		for _, e := range edits {
			if t := u.astray(e, step, round); len(t.rows) > 0 {
				astray = append(astray, t)
			}
		}
		if astray == nil || round == amendments {
			break
		}
		edits = nil
		for _, t := range astray {
			if err := u.relocate(t); err != nil {
				return net, nil, err
			}
			edits = append(edits, t.restoring())
		}
		step, err = u.apply(edits, false)
		net = followedBy(net, step)
	}
	return net, astray, err
}

// astray returns the rows that an edit has left with other values than it asked for, as a change
// that is still to be taken back. round counts the amendments that went before.
func (u *undoing) astray(e edit, step capture.Step, round int) *table {
	t, identity := *e.table, u.identity(e.table)
	t.rows = nil
	updated, inserted := map[capture.Record][]capture.Values{}, map[string][]capture.Values{}
	for _, asked := range e.updates {
		updated[asked.record] = append(updated[asked.record], asked.wanted)
	}
	for _, values := range e.inserts {
		inserted[values.At(identity).Text()] = append(inserted[values.At(identity).Text()], values)
	}
	for _, c := range step.Changes {
		for _, r := range c.Rows {
			if c.Table != e.Table || r.After == "" || !e.now.MayUpdate {
				continue
			}
			got := r.After.Values().At(e.kept)
			wanted := next(updated, r.Before)
			if r.Before == "" {
				wanted = next(inserted, got.At(identity).Text())
			}
			if wanted == nil {
				continue
			}
			if round > 0 {
				u.learn(e, r.Before.Values().At(e.kept), wanted, got, step.Clock, round == amendments)
			}
			t.rows = append(t.rows, row{Images: capture.Images{Before: r.After, After: r.After}, before: wanted, after: got})
		}
	}
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool { return u.differing(&t, r.before, r.after) == nil })
	return &t
}

func next[K comparable](waiting map[K][]capture.Values, key K) (values capture.Values) {
	if len(waiting[key]) > 0 {
		values, waiting[key] = waiting[key][0], waiting[key][1:]
	}
	return values
}

// learn notes the columns that an amendment shows to change by themselves. One that the write
// itself has set can only do so by the clock.
func (u *undoing) learn(e edit, had, wanted, got capture.Values, clock capture.Clock, second bool) {
	for _, i := range u.differing(e.table, wanted, got) {
		name := e.Columns[i].Name
		if _, assigned := e.Write.Set[name]; clock.Shows(got[i]) || second && !assigned && !capture.Same(had[i], got[i]) {
			u.varying[e.Table] = append(u.varying[e.Table], name)
		}
	}
}

// followedBy returns a step with the values that a later one has given its rows.
func followedBy(step, later capture.Step) capture.Step {
	amended := map[entry]capture.Row{}
	for _, c := range later.Changes {
		for _, r := range c.Rows {
			amended[entry{c.Table, string(r.Before)}] = r
		}
	}
	step.Changes = slices.Clone(step.Changes)
	for i, c := range step.Changes {
		step.Changes[i].Rows = slices.Clone(c.Rows)
		for j, r := range c.Rows {
			if last, ok := amended[entry{c.Table, string(r.After)}]; ok && r.Verb() != tool.Deletes {
				step.Changes[i].Rows[j].After, step.Changes[i].Rows[j].Shown.After = last.After, last.Shown.After
			}
		}
	}
	return step
}

// overruled is the conflict of rows that triggers won't let have their values back.
func (u *undoing) overruled(astray []*table) error {
	var problems show.Problems
	for _, t := range astray {
		for _, r := range t.rows {
			problems.Add(t.Table, t.view.Name(r.After, "", nil), u.differences(t, "%s was %s before the write, and a trigger would make it %s", r.before, r.after))
		}
	}
	return conflict(leftOtherwise, &problems)
}
