package commands

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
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

	hold   *tool.Hold
	erases bool

	// probes are the paths of rights.Probes.
	probes []string

	// fields are those of a create or an update, with their mask tokens.
	fields map[string]any

	// keyFields are shown to an approver even if they stay the same.
	keyFields []*model.Field

	// apply gives only the id of a record that is gone.
	apply func(context.Context, *record.Writer) (record.Row, error)
}

func (c modelTools) step(call tool.Call, w write) tool.Step {
	return writeStep(tool.Step{
		Hold: w.hold, Facts: c.facts(call, w.fields), Approvers: []string{c.model.GroupFor(w.name)},
		Preview: func(ctx context.Context) (tool.Effect, error) { return c.previewWrite(ctx, call, w) },
		Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			result, _, err := c.run(ctx, scope, call, w.name, func(r running) (tool.Result, error) { return c.runWrite(ctx, r, call, w) })
			return result, err
		},
	})
}

// writeStep completes a step from its Preview and Run. The Preview is also its Trial,
// so that an approval is checked only by Run, which can say what differs.
func writeStep(s tool.Step) tool.Step {
	describe, run := s.Preview, s.Run
	s.Writes, s.InStore = true, true
	s.Preview = func(ctx context.Context) (tool.Effect, error) {
		effect, err := describe(ctx)
		return effect, toolError(err)
	}
	s.Trial = func(ctx context.Context, _ tool.TrialStarter) (tool.Effect, error) { return s.Preview(ctx) }
	s.Run = func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		result, err := run(ctx, scope)
		// A plan without a witness was shown as one that would be refused.
		if scope.Approval != nil && scope.Approval.Witness != "" {
			return result, outdated(err)
		}
		return result, toolError(err)
	}
	return s
}

func (c modelTools) previewWrite(ctx context.Context, call tool.Call, w write) (tool.Effect, error) {
	var row record.Row
	effect, err := c.preview(ctx, call, w.name, func(tx *store.Tx, writer *record.Writer) (err error) {
		row, err = c.apply(ctx, tx, writer, call, w)
		return err
	}, func(d *preview.Describer) tool.Effect {
		return d.Effect(w.verb, row.Values[model.ID].(string), w.keyFields)
	})

	// Only the approver may learn that a guess hit.
	if refusal, ok := errors.AsType[*record.Refusal](err); ok && len(w.probes) > 0 {
		effect = tool.Effect{
			Summary: w.verb + " " + c.model.Noun(),
			Warning: "This can't be done as proposed: " + tool.ForPeople(refusal.Problems...) + ".",
		}
		if id := call.Text(model.ID); id != "" && record.Storable(id) {
			effect.RecordIDs = []string{id}
		}
		return effect, nil
	}
	return effect, err
}

func (c modelTools) runWrite(ctx context.Context, r running, call tool.Call, w write) (tool.Result, error) {
	row, err := c.apply(ctx, r.tx, r.writer, call, w)
	if err != nil {
		return tool.Result{}, err
	}
	id, changes := row.Values[model.ID].(string), r.writer.Changes()
	err = c.checkApproval(ctx, r, func(d *preview.Describer) tool.Effect { return d.Effect(w.verb, id, w.keyFields) })
	if err != nil {
		return tool.Result{}, err
	}
	if hold := c.linesHold(changes); hold != nil && r.Approval == nil && c.caller.IsAgent() {
		return tool.Result{}, hold
	}
	a := newAnswer(c.caller)
	if a.Erased, err = c.keep(ctx, r, w.verb+" "+c.model.Noun()+" "+id); err != nil {
		return tool.Result{}, err
	}
	a.RowsAffected, a.RecordIDs, a.sent, a.auditID = int64(len(changes)), []string{id}, w.fields, r.AuditID
	if gone := row.Values[model.Version] == nil; gone {
		a.encode(row.Values)
	} else {
		a.row(c.model, row)
	}
	return a.finish()
}

// apply also lets an action erase a record that is deleted, and lives on in its history.
func (c modelTools) apply(ctx context.Context, tx *store.Tx, writer *record.Writer, call tool.Call, w write) (record.Row, error) {
	row, err := w.apply(ctx, writer)
	if !w.erases || !record.IsMissing(err) {
		return row, err
	}
	id := call.Text(model.ID)
	last, fault := c.history().Last(ctx, tx, c.model, id)
	if fault != nil || last.Verb != tool.Deletes || len(last.Changes) == 0 {
		return row, cmp.Or(fault, err)
	}
	was := last.Changes[0].Before
	named := model.Record{model.ID: id, model.CreatedAt: was[model.CreatedAt], model.Version: last.Version}
	if f := c.model.Display; f != nil && f.Kind != model.Ref {
		named[f.Name] = was[f.Name]
	}
	writer.EraseDeleted(c.model, named)
	return record.Row{Values: model.Record{model.ID: id}}, nil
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
