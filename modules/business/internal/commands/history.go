package commands

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// historySchema has the arguments of get. No field is among them, and the answer has
// the history beside the record, so a model is free to have a field of that name.
func historySchema() *jsonSchema {
	return objectOf(properties{
		"history":        {Type: "boolean", Description: "Also give who changed what, newest first."},
		"history_before": {Type: "integer", Minimum: new(0), Maximum: math.MaxInt32, Description: "With history: the version of the last entry that you got, for older ones."},
	})
}

// historyBelow is the version below which a call wants the history, or 0 for none.
func historyBelow(call tool.Call) int64 {
	if call.Args["history"] != true {
		return 0
	}
	return cmp.Or(rights.Integer(call.Args["history_before"]), math.MaxInt64)
}

// getDeleted gives the history of a record that is gone, or else missing.
func (c modelTools) getDeleted(ctx context.Context, id string, below int64, missing error) (tool.Result, error) {
	last, err := c.history().Last(ctx, c.store, c.model, id)
	if err != nil || last.Version == 0 {
		return tool.Result{}, cmp.Or(err, missing)
	}
	a := newAnswer(c.caller)
	a.encode(nil)
	a.member("deleted", true)
	c.addHistory(ctx, a, model.Record{model.ID: id}, below)
	return a.finish()
}

func (c modelTools) addHistory(ctx context.Context, a *answer, now model.Record, below int64) {
	page, err := c.history().Page(ctx, c.model, now, below)
	a.err = errors.Join(a.err, err)
	a.key("history")
	a.put('[')
	for _, e := range page.Entries {
		a.next()
		a.encode(c.describeWrite(e))
		a.JSON = a.JSON[:len(a.JSON)-1] // the object goes on
		a.changes(c.model, e.Changes)
		a.put('}')
	}
	a.put(']')
	a.member("more_history", page.More)
}

func (c modelTools) describeWrite(e history.Entry) recordapi.Write {
	w := recordapi.Write{
		Version: e.Version, Verb: string(e.Verb), At: e.At.Format(model.DatetimeLayout), User: e.User, Credential: e.Credential, Approver: e.Approver,
		Command: e.Command, AuditID: e.AuditID, Undoes: e.Undoes, Undone: e.State == history.Undone, Erased: len(e.Changes) == 0,
	}
	if e.Model != "" {
		w.Command = e.Model + "__" + e.Command
	}
	if m := c.set.Model(e.Model); m != nil && e.State == history.Undoable {
		w.Undoable = c.caller.IsAgent() || c.caller.Holds(m.GroupFor(e.Command))
	}
	return w
}

// changes writes those of one entry: of a record of m, and then of its lines.
func (a *answer) changes(m *model.Model, all []record.Change) {
	if len(all) == 0 {
		a.member("changes", []any{})
		return
	}
	a.fieldChanges(a.shown(m), all[0])
	if m.Lines == nil || !rights.CanRead(a.caller, m.Lines) {
		return
	}
	fields := slices.DeleteFunc(a.shown(m.Lines), func(f *model.Field) bool { return f == m.Lines.Parent })
	a.key(rights.Lines)
	a.put('[')
	for _, line := range all[1:] {
		a.next()
		a.put('{')
		a.member(model.ID, line.ID())
		a.member("verb", line.Verb())
		a.fieldChanges(fields, line)
		a.put('}')
	}
	a.put(']')
	if all[0].Reordered() {
		a.member("lines_reordered", true)
	}
}

// fieldChanges says nothing of a field that is not among fields: that it changed would
// be a fact about it.
func (a *answer) fieldChanges(fields []*model.Field, c record.Change) {
	a.key("changes")
	a.put('[')
	for _, f := range fields {
		if before, after := c.Before[f.Name], c.After[f.Name]; before != after && !slices.Contains(f.Model.System, f) {
			a.next()
			a.put('{')
			a.member("field", f.Name)
			a.value("before", f, before)
			a.value("after", f, after)
			a.put('}')
		}
	}
	a.put(']')
}
