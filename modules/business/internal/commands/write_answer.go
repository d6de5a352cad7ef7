package commands

import (
	"math"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

const (
	// maxCreated is how many new records the answer of an action names.
	maxCreated = 1000

	// maxWholeBytes is the size past which an answer only names its records.
	maxWholeBytes = 256 << 10
)

func (c modelTools) answerWrite(w write, rows []record.Row) *answer {
	if w.action != nil {
		w.fields = nil // an input may have the name of a field, and is no echo of it
	}
	if w.targets.List != "" {
		return c.answerSeveral(w, rows)
	}
	a := newAnswer(c.caller)
	if a.sent = w.fields; isGone(rows[0]) {
		a.encode(rows[0].Values)
	} else {
		a.row(c.model, rows[0])
	}
	return a
}

// created names the new records that the caller may read, but for lines.
func (a *answer) created(changes []record.Change) {
	type named struct {
		Model string `json:"model"`
		ID    string `json:"id"`
	}
	all := []named{}
	for _, c := range changes {
		if c.Verb() == tool.Creates && c.Model.Parent == nil && rights.CanRead(a.caller, c.Model) {
			all = append(all, named{c.Model.Name, c.ID()})
		}
	}
	if a.member("created", all[:min(len(all), maxCreated)]); len(all) > maxCreated {
		a.member("more_created", true)
	}
}

// answerSeveral gives the records without their lines, as a list does. If that is too
// much, each has only what tells it from the others and where it stands.
func (c modelTools) answerSeveral(w write, rows []record.Row) *answer {
	a := c.listWritten(w, rows, maxWholeBytes, func(*model.Field) bool { return true })
	if len(a.JSON) <= maxWholeBytes {
		return a
	}
	a = c.listWritten(w, rows, math.MaxInt, func(f *model.Field) bool {
		return f.Name == model.ID || f.Name == model.Version || f.Kind == model.Sequence || w.action != nil && f == w.action.Field
	})
	a.member("brief", true)
	return a
}

// listWritten leaves out the rest once it is past limit.
func (c modelTools) listWritten(w write, rows []record.Row, limit int, wanted func(*model.Field) bool) *answer {
	a := newAnswer(c.caller)
	a.sent = w.fields
	a.put('[')
	var fields []*model.Field
	for _, row := range rows {
		if len(a.JSON) > limit {
			break
		}
		if a.next(); isGone(row) {
			a.encode(row.Values)
			continue
		}
		if fields == nil {
			fields = slices.DeleteFunc(a.shown(c.model), func(f *model.Field) bool { return !wanted(f) })
		}
		a.put('{')
		a.values(fields, row.Values)
		a.put('}')
	}
	a.put(']')
	return a
}
