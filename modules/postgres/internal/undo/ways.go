package undo

import (
	"errors"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// Ways returns the forms of a write to give to Run, each in a transaction of its own, until one succeeds.
//
// Its own steps come first, as only they get past a unique key, as in a swap. But under a
// deferred foreign key a row may have come before the one that it refers to. To take that one
// away first would set off the key's action, so then all steps must be undone as one.
func Ways(write []capture.Step) [][]capture.Step {
	if len(write) < 2 {
		return [][]capture.Step{write}
	}
	var tables []*history
	for _, c := range capture.Changes(write) {
		i := slices.IndexFunc(tables, func(h *history) bool { return h.Table == c.Table })
		if i < 0 {
			i, tables = len(tables), append(tables, newHistory(c))
		}
		tables[i].add(c)
	}
	var whole capture.Step
	for _, h := range tables {
		whole.Changes = append(whole.Changes, h.changes()...)
	}
	return [][]capture.Step{write, {whole}}
}

// OrderMayMatter reports whether the next of the Ways could get past an error of Run.
func OrderMayMatter(err error) bool {
	if c, ok := errors.AsType[*Conflict](err); ok {
		return c.Reason == changedSince
	}
	e, refused := errors.AsType[*pgexec.ServerError](err)
	return refused && e.Class() == "23"
}

// A history follows the rows of one table through the steps, from their first image to their last.
type history struct {
	capture.Change
	// latest has the positions in Rows by After, and own those of rows that not only triggers changed.
	latest map[capture.Record][]int
	own    map[int]bool
}

func newHistory(c *capture.Change) *history {
	return &history{
		Change: capture.Change{Table: c.Table, Cause: tool.CauseCascade, Columns: c.Columns, Key: c.Key, Write: policy.Write{Set: map[string]policy.Variation{}}},
		latest: map[capture.Record][]int{}, own: map[int]bool{},
	}
}

func (h *history) add(c *capture.Change) {
	if maps.Copy(h.Write.Set, c.Write.Set); c.Cause == tool.CauseWrite {
		h.Cause, h.Write.Target = c.Cause, c.Write.Target
	}
	positions := make([]int, len(c.Rows))
	for i, r := range c.Rows {
		if known := h.latest[r.Before]; r.Before != "" && len(known) > 0 {
			positions[i], h.latest[r.Before] = known[0], known[1:]
		} else {
			positions[i], h.Rows = len(h.Rows), append(h.Rows, r)
		}
	}
	for i, position := range positions {
		after := c.Rows[i].After
		h.Rows[position].After, h.latest[after] = after, append(h.latest[after], position)
		h.own[position] = h.own[position] || c.Cause != tool.CauseTrigger
	}
}

// changes leaves to the triggers what only they have changed.
func (h *history) changes() []capture.Change {
	own, others := h.Change, h.Change
	own.Rows, others.Rows, others.Cause = nil, nil, tool.CauseTrigger
	for i, r := range h.Rows {
		if h.own[i] {
			own.Rows = append(own.Rows, r)
		} else {
			others.Rows = append(others.Rows, r)
		}
	}
	return slices.DeleteFunc([]capture.Change{own, others}, func(c capture.Change) bool { return c.Rows == nil })
}
