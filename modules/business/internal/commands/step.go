package commands

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/idempotency"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/preview"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

const ruleApproval = "needs_approval"

func deleteHold() *tool.Hold {
	return &tool.Hold{Rule: ruleApproval, Reason: "deleting a record always needs a person's approval"}
}

func createHold(m *model.Model) *tool.Hold {
	return &tool.Hold{Rule: ruleApproval, Reason: "each new " + m.Noun() + " needs a person's approval"}
}

func probeHold() *tool.Hold {
	return &tool.Hold{Rule: ruleApproval, Reason: "the call sets a field that agents can't read, and its outcome would tell whether a record has that value"}
}

// A write is one call of a command that changes a record.
type write struct {
	// name is the command, and verb begins the summary.
	name, verb string

	// group may run the command. The default is the model's WriteGroup.
	group string

	hold    *tool.Hold
	deletes bool

	// probes are the paths of rights.Probes.
	probes []string

	// fields are those of a create or an update, with their mask tokens.
	fields map[string]any

	// keyFields are shown to an approver even if they stay the same.
	keyFields []*model.Field

	apply func(context.Context, *record.Writer) (record.Row, error)
}

func (c modelTools) step(call tool.Call, w write) tool.Step {
	return tool.Step{
		Writes: true, InStore: true, Hold: w.hold, Facts: c.facts(call, w.fields),
		Approvers: []string{cmp.Or(w.group, c.model.WriteGroup)},
		Preview: func(ctx context.Context) (tool.Effect, error) {
			effect, err := c.previewWrite(ctx, call, w)
			return effect, toolError(err)
		},
		Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			tx := scope.Tx.(*store.Tx)
			writer, err := c.writer(ctx, tx)
			if err != nil {
				return tool.Result{}, err
			}
			result, _, err := c.once(ctx, tx, call, w, func() (tool.Result, error) { return c.runWrite(ctx, tx, writer, scope.Approval, w) })
			return result, toolError(err)
		},
	}
}

// writer comes first in a transaction. Its lock keeps upgrades out, so a model
// that is current after it stays current until the commit.
func (c modelTools) writer(ctx context.Context, tx *store.Tx) (*record.Writer, error) {
	w := record.NewWriter(tx, c.store.Now())
	if err := w.Lock(ctx, c.model); err != nil {
		return nil, err
	}
	set, err := c.installed.Models(ctx, tx)
	if err == nil && set.Revision != c.set.Revision {
		return nil, &tool.Error{Class: tool.ClassStale, Message: "the modules changed during the call, and nothing was written: try again"}
	}
	return w, err
}

func (c modelTools) once(ctx context.Context, tx *store.Tx, call tool.Call, w write, do func() (tool.Result, error)) (tool.Result, bool, error) {
	return idempotency.Once(ctx, c.store, tx, call.Caller, c.model.Name+"__"+w.name, call.Text("idempotency_key"), without(call.Args, "intent"), do)
}

func (c modelTools) previewWrite(ctx context.Context, call tool.Call, w write) (tool.Effect, error) {
	var row record.Row
	var replayed bool
	effect, err := c.runAndRollBack(ctx, func(tx *store.Tx, writer *record.Writer) (err error) {
		_, replayed, err = c.once(ctx, tx, call, w, func() (_ tool.Result, err error) {
			row, err = w.apply(ctx, writer)
			return tool.Result{}, err
		})
		return err
	}, func(d *preview.Describer) tool.Effect {
		if replayed {
			return tool.Effect{Summary: "Repeat the answer of an earlier call; nothing changes"}
		}
		return d.Effect(w.verb, c.model, row.Values[model.ID].(string), w.keyFields)
	})

	// Only the approver may learn that a guess hit.
	if refusal, ok := errors.AsType[*record.Refusal](err); ok && len(w.probes) > 0 {
		return tool.Effect{
			Summary: w.verb + " " + c.model.Noun(),
			Warning: "This can't be done as proposed: " + tool.ForPeople(refusal.Problems...) + ".",
		}, nil
	}
	return effect, err
}

func (c modelTools) runWrite(ctx context.Context, tx *store.Tx, writer *record.Writer, approval *tool.Approval, w write) (tool.Result, error) {
	row, err := w.apply(ctx, writer)
	if err != nil {
		return tool.Result{}, err
	}
	changes := writer.Changes()
	if approval != nil {
		d := preview.NewDescriber(ctx, tx, changes)
		shown := d.Effect(w.verb, c.model, row.Values[model.ID].(string), w.keyFields)
		if d.Err() != nil {
			return tool.Result{}, d.Err()
		}
		if approval.Witness != shown.Witness+preview.Witness(c.set, changes) {
			return tool.Result{}, &tool.Error{Class: tool.ClassConflict, Message: "the records have changed since the plan was made: reject it, and have it proposed again"}
		}
	}
	if hold := c.linesHold(changes); hold != nil && approval == nil && c.caller.IsAgent() {
		return tool.Result{}, hold
	}
	a := newAnswer(c.caller)
	a.RowsAffected, a.sent = int64(len(changes)), w.fields
	a.RecordIDs = []string{row.Values[model.ID].(string)}
	if w.deletes {
		a.encode(row.Values)
	} else {
		a.row(c.model, row)
	}
	return a.finish()
}

// linesHold keeps `lines` from being a way around the approval that the lines'
// own tools need.
func (c modelTools) linesHold(changes []record.Change) *tool.Hold {
	did := func(verb tool.Verb) bool {
		return slices.ContainsFunc(changes, func(ch record.Change) bool { return ch.Model == c.model.Lines && ch.Verb() == verb })
	}
	switch {
	case did(tool.Deletes):
		return deleteHold()
	case did(tool.Creates) && c.model.Lines.CreateApproval:
		return createHold(c.model.Lines)
	default:
		return nil
	}
}
