package commands

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/erasure"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/preview"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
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

// A write is one call of a command that changes records.
type write struct {
	// name is the command, and verb begins the summary.
	name, verb string

	hold *tool.Hold

	creates, deletes bool

	// action is nil for the other commands.
	action *model.Action

	// apply writes one record. It gives only the id of one that is gone.
	apply func(context.Context, *record.Writer, rights.Target, record.Input) (record.Row, error)

	request

	// input has the request's fields, parsed.
	input record.Input

	// probes are the paths of rights.Probes or rights.InputProbes.
	probes []string

	// highest may be nil.
	highest record.HighestIDs
}

// A request is what a call asks of its command.
type request struct {
	// targets has one without an ID for a create.
	targets rights.Targets

	// fields are those of a create or an update, or an action's inputs, with their mask tokens.
	fields map[string]any
}

func isGone(row record.Row) bool { return row.Values[model.Version] == nil }

func idsOf(rows []record.Row) []string {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.Values[model.ID].(string)
	}
	return ids
}

func (w write) describe(d *preview.Describer, rows []record.Row) tool.Effect {
	return d.Effect(preview.Command{Verb: w.verb, IDs: idsOf(rows), Action: w.action, Inputs: w.input.Values})
}

func (c modelTools) lockingFor(w write) locking {
	if w.targets.List != "" {
		return inTurn(c.model)
	}
	return oneRecord(record.Aim{Model: c.model, Creates: w.creates, ID: w.targets.All[0].ID, Action: w.action, Input: w.input, Highest: w.highest})
}

func (c modelTools) step(call tool.Call, w write, facts tool.Facts) tool.Step {
	return writeStep(tool.Step{
		Hold: w.hold, Facts: facts, Approvers: []string{c.model.GroupFor(w.name)},
		Preview: func(ctx context.Context) (tool.Effect, error) {
			effect, err := c.previewWrite(ctx, call, w)
			return effect, w.adviseFewer(err)
		},
		Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			result, _, err := c.run(ctx, scope, call, w.name, c.lockingFor(w), func(r running) (tool.Result, error) { return c.runWrite(ctx, r, w) })
			return result, w.adviseFewer(err)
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
	var rows []record.Row
	effect, err := c.preview(ctx, call, w.name, c.lockingFor(w), func(tx *store.Tx, writer *record.Writer) (err error) {
		rows, err = c.apply(ctx, tx, writer, w)
		return err
	}, func(d *preview.Describer) tool.Effect { return w.describe(d, rows) })

	// Only the approver may learn that a guess hit.
	if refusal, ok := errors.AsType[*record.Refusal](err); ok && len(w.probes) > 0 {
		effect = tool.Effect{
			Summary:   w.verb + " " + c.model.Noun(),
			Warning:   "This can't be done as proposed: " + tool.ForPeople(refusal.Problems...) + ".",
			RecordIDs: slices.DeleteFunc(w.targets.IDs(), func(id string) bool { return id == "" || !record.Storable(id) }),
		}
		if n := len(w.targets.All); n > 1 {
			effect.Summary = w.verb + " " + preview.Counted(c.model, n)
		}
		return effect, nil
	}
	return effect, err
}

func (c modelTools) runWrite(ctx context.Context, r running, w write) (tool.Result, error) {
	rows, err := c.apply(ctx, r.tx, r.writer, w)
	if err != nil {
		return tool.Result{}, err
	}
	if err := c.checkApproval(ctx, r, func(d *preview.Describer) tool.Effect { return w.describe(d, rows) }); err != nil {
		return tool.Result{}, err
	}
	// The effects of a later record, or an erase, may have come back to a row.
	for i, row := range rows {
		rows[i] = r.writer.Latest(c.model, row)
	}
	ids, changes := idsOf(rows), r.writer.Changes()
	if hold := c.linesHold(changes); hold != nil && r.Approval == nil && c.caller.IsAgent() {
		return tool.Result{}, hold
	}
	what := c.model.Noun() + " " + ids[0]
	if len(ids) > 1 {
		what = preview.Counted(c.model, len(ids))
	}
	a := c.answerWrite(w, rows)
	if a.Erased, err = c.keep(ctx, r, w.verb+" "+what); err != nil {
		return tool.Result{}, err
	}
	if w.action != nil {
		a.created(changes)
	}
	a.RowsAffected, a.RecordIDs, a.auditID = int64(len(changes)), ids, r.AuditID
	return a.finish()
}

// apply gives a row for each of the write's targets.
func (c modelTools) apply(ctx context.Context, tx *store.Tx, writer *record.Writer, w write) (rows []record.Row, err error) {
	if w.targets.List != "" {
		err = record.Bounded(ctx, func(ctx context.Context) (err error) {
			rows, err = c.applySeveral(ctx, tx, writer, w)
			return err
		})
		return rows, err
	}
	target := w.targets.All[0]
	if target.ID, err = record.IDOrSingle(ctx, tx, c.model, target.ID); err != nil {
		return nil, err
	}
	row, err := c.applyTo(ctx, tx, writer, w, target)
	return []record.Row{row}, err
}

// applyTo also lets an action erase a record that is deleted, and lives on in its history.
func (c modelTools) applyTo(ctx context.Context, tx *store.Tx, writer *record.Writer, w write, target rights.Target) (record.Row, error) {
	row, err := w.apply(ctx, writer, target, w.input)
	if w.action == nil || !w.action.Erases || !record.IsMissing(err) {
		return row, err
	}
	if found, fault := erasure.Remains(ctx, tx, c.history(), writer, c.model, target.ID); !found {
		return row, cmp.Or(fault, err)
	}
	return record.Row{Values: model.Record{model.ID: target.ID}}, nil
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
