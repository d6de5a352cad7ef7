package gateway_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

func TestAPlanStatesEachCaveatOnce(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		const blind, final = "It is unchecked and can't be undone, as it is blind.", "It can't be undone, as it is blind."
		ann := m.reader("ann")
		for i, c := range []struct {
			effect    tool.Effect
			box, tags string
		}{
			{tool.Effect{Undoable: true}, "This can be undone.", "can be undone"},
			{tool.Effect{Undoable: true, UndoNote: "It depends on a trigger."}, "This may not be undoable. It depends on a trigger.", "may not be undoable"},
			{tool.Effect{Unchecked: true, Warning: blind, UndoNote: final}, blind, "uncheckedcan't be undone"},
			{tool.Effect{Warning: "It cascades.", UndoNote: final}, "It cascades. " + final, "can't be undone"},
			{
				tool.Effect{Unchecked: true, Warning: "It reaches public.unchecked.", Undoable: true},
				"This is unchecked: it may do other than what is shown. It reaches public.unchecked. This can be undone.", "uncheckedcan be undone",
			},
		} {
			m.trying = func(e *tool.Effect) error {
				e.Warning, e.Unchecked, e.Undoable, e.UndoNote = c.effect.Warning, c.effect.Unchecked, c.effect.Undoable, c.effect.UndoNote
				return nil
			}
			plan := m.propose(i + 1)
			m.contains(ann.text("/approvals/"+plan), "as CSV "+c.box+" Approve")
			m.contains(ann.text("/approvals"), " "+c.tags+" Reason to reject")
			m.want(m.post(m.approver, "/api/reject/"+plan, ""), 200)
		}
		m.contain()
		same(m.rig, strings.Count(ann.text("/approvals/"+m.propose(9)), "untrusted text"), 1)
	})
}

func TestManyRowsFollowTheDecision(t *testing.T) {
	eachMill(t, gateway.Config{}, func(m *mill) {
		ann := m.reader("ann")
		before, after, _ := strings.Cut(ann.text("/approvals/"+m.propose(11)), "Approve It runs")
		m.contains(before, "11 updated", "See all 11 rows below", "This can be undone")
		m.lacks(before, "id = 1")
		m.contains(after, "id = 1 ", "id = 11")

		m.trying = func(e *tool.Effect) error {
			e.Changes = slices.Repeat([]tool.Change{{Verb: tool.Creates, Record: "A sack"}}, 12)
			return nil
		}
		open, folded, _ := strings.Cut(ann.open("/approvals/"+m.propose(12)), "<summary>2 more records</summary>")
		same(m.rig, [2]int{strings.Count(open, "A sack"), strings.Count(folded, "A sack")}, [2]int{10, 2})
	})
}
