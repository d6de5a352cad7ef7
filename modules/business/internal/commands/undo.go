package commands

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/history"
	"github.com/gatehouse/gatehouse/modules/business/internal/installed"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/preview"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

// An undo takes back one write, for one person.
type undo struct {
	modules
	person tool.Caller
	write  history.Write

	// models has that of the write's command, and then those of its records.
	models []*model.Model
}

// PrepareUndo takes the images that a write gave to the journal.
func PrepareUndo(ctx context.Context, s *store.Store, cache *installed.Cache, person tool.Caller, images []byte) (tool.Step, error) {
	set, err := cache.Models(ctx, s)
	if err != nil {
		return tool.Step{}, err
	}
	u := undo{modules: modules{s, cache, set}, person: person}
	if u.write, err = history.Find(ctx, s, string(images)); err != nil {
		return tool.Step{}, err
	}
	names, err := history.Models(ctx, s, u.write.ID)
	if err != nil {
		return tool.Step{}, err
	}
	facts := tool.Facts{Tables: names}
	deny := func(rule, reason string) (tool.Step, error) {
		return tool.Step{Facts: facts, Denial: &tool.Denial{Rule: rule, Reason: reason}}, nil
	}
	for i, name := range append([]string{u.write.Model}, names...) {
		m := set.Model(name)
		if m == nil || i > 0 && m.Parent != nil {
			return deny("not_undoable", "the write changed records of "+name+", which is no longer installed as it was then")
		}
		u.models = append(u.models, m)
	}
	group := u.models[0].GroupFor(u.write.Command)
	if person.IsAgent() || !person.Holds(group) {
		return deny("not_an_approver", "to undo this write takes a person with the group "+group)
	}
	return tool.Step{Facts: facts, Writes: true, InStore: true, Approvers: []string{group}, Preview: u.preview, Run: u.run}, nil
}

func (u undo) preview(ctx context.Context) (effect tool.Effect, err error) {
	err = u.rollingBack(ctx, inTurn(u.models...), func(tx *store.Tx, w *record.Writer) error {
		if err := u.revert(ctx, tx, w); err != nil {
			return err
		}
		d := preview.NewDescriber(ctx, tx, u.models[0], w.Changes())
		effect = d.Undo(u.write.Command)
		d.AddDetail(&effect, w)
		return d.Err()
	})
	return effect, err
}

func (u undo) run(ctx context.Context, scope tool.Scope) (result tool.Result, err error) {
	tx := scope.Tx.(*store.Tx)
	err = u.withWriter(ctx, tx, inTurn(u.models...), func(w *record.Writer) (err error) {
		result, err = u.takeBack(ctx, scope, tx, w)
		return err
	})
	return result, err
}

func (u undo) takeBack(ctx context.Context, scope tool.Scope, tx *store.Tx, w *record.Writer) (tool.Result, error) {
	if err := u.revert(ctx, tx, w); err != nil {
		return tool.Result{}, err
	}
	changes := w.Changes()
	entry := history.Write{
		ID: history.NewID(w.Now()), AuditID: scope.AuditID, User: u.person.User, Command: history.Undo, Undoes: u.write.AuditID, State: history.Final, At: w.Now(),
	}
	if err := u.history().Add(ctx, tx, entry, changes); err != nil {
		return tool.Result{}, err
	}
	result := tool.Result{RowsAffected: int64(len(changes))}
	for _, c := range changes {
		if c.Model.Parent == nil {
			result.RecordIDs = append(result.RecordIDs, c.ID())
		}
	}
	return result, history.MarkUndone(ctx, tx, u.write.ID)
}

// revert reads the write again, as only the Writer's lock keeps its state.
func (u undo) revert(ctx context.Context, tx *store.Tx, w *record.Writer) error {
	write, err := history.Find(ctx, tx, u.write.ID)
	if err != nil {
		return err
	}
	switch write.State {
	case history.Undone:
		return conflict("the write was undone before")
	case history.Erased:
		return conflict("a record of the write has been erased since, and with it the values to go back to")
	case history.Final:
		return conflict("an upgrade has dropped records of the write")
	}
	done, err := u.history().Outcome(ctx, tx, write)
	if err == nil {
		err = w.Revert(ctx, done, u.models[0].Action(u.write.Command))
	}
	if obstacles, found := errors.AsType[record.Obstacles](err); found {
		problems := make([]tool.Problem, len(obstacles))
		for i, o := range obstacles {
			problems[i] = u.problem(o)
		}
		return conflict(obstacles.Error(), problems...)
	}
	if refusal, refused := errors.AsType[*record.Refusal](err); refused {
		return conflict(record.Obstacles{}.Error(), refusal.Problems...)
	}
	return err
}

// problem names the record and its fields as far as the person may read them.
func (u undo) problem(o record.Obstacle) tool.Problem {
	name, reason := o.Model.Label(), o.Reason
	readable := func(f *model.Field) bool { return rights.VisibilityOf(u.person, f) == recordapi.Unmasked }
	if f := o.Model.Display; f != nil && f.Kind != model.Ref && f.Kind != model.Money && o.Record[f.Name] != nil && readable(f) {
		name += " “" + model.Truncate(f.Show(o.Record[f.Name], ""), model.ShownName) + "”"
	}
	var labels []string
	for _, f := range o.Fields {
		if readable(f) {
			labels = append(labels, f.Label())
		}
	}
	if len(labels) > 0 {
		reason += " (" + strings.Join(labels, ", ") + ")"
	}
	return tool.Problem{Message: fmt.Sprintf("%s %s %s", name, o.Record[model.ID], reason)}
}
