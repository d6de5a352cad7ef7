package commands

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/preview"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

func (c modelTools) createTool() *tool.Tool {
	m := c.model
	fields := func(call tool.Call) (map[string]any, []tool.Problem) { return rights.ForCreate(m, fieldsOf(call)), nil }
	return c.recordSchema(m, false, nil).forWrite(&tool.Tool{
		Title:        "Create " + m.Noun(),
		Description:  fmt.Sprintf("Create one %s. %s%s", m.Noun(), m.Description, c.approvalNote(m.CreateApproval)),
		Advise:       c.adviseInput(fields),
		NullIsAbsent: true,
		Prepare: c.prepareInput(fields, func(_ tool.Call, in record.Input) write {
			w := write{name: "create", verb: "Create", apply: func(ctx context.Context, w *record.Writer) (record.Row, error) {
				return w.Create(ctx, m, in)
			}}
			if m.CreateApproval {
				w.hold = createHold(m)
			}
			return w
		}),
	})
}

func (c modelTools) updateTool() *tool.Tool {
	fields := func(call tool.Call) (map[string]any, []tool.Problem) {
		return rights.ForUpdate(c.model, fieldsOf(call))
	}
	return c.withVersion(c.recordSchema(c.model, true, nil)).forWrite(&tool.Tool{
		Title: "Update " + c.model.Noun(),
		Description: fmt.Sprintf("Change one %s. Fields are as in %s__create. Name those to empty in `%s`; without it, null empties a field.",
			c.model.Noun(), c.model.Name, rights.ClearArgument(c.model)) + c.followNote(),
		Advise: c.adviseInput(fields),
		Prepare: c.prepareInput(fields, func(call tool.Call, in record.Input) write {
			return write{name: "update", verb: "Change", apply: func(ctx context.Context, w *record.Writer) (record.Row, error) {
				return w.Update(ctx, c.model, call.Text(model.ID), rights.Integer(call.Args[model.Version]), in)
			}}
		}),
	})
}

// followNote names the fields that an update can change without being given them.
func (c modelTools) followNote() (note string) {
	for _, m := range []*model.Model{c.model, c.model.Lines} {
		if m == nil {
			continue
		}
		fields := rights.Writable(c.caller, m)
		for _, ref := range fields {
			following := slices.DeleteFunc(slices.Clone(fields), func(f *model.Field) bool { return !slices.Contains(f.Follows, ref) })
			if len(following) > 0 {
				note += fmt.Sprintf(" Changing `%s` of the %s gives these their defaults again, unless you send them too: %s.", ref.Name, m.Noun(), strings.Join(rights.Names(following), ", "))
			}
		}
	}
	return note
}

// A fieldPicker takes from a call the fields and lines that it means to write.
type fieldPicker func(tool.Call) (map[string]any, []tool.Problem)

func (c modelTools) prepareInput(pick fieldPicker, plan func(tool.Call, record.Input) write) func(context.Context, tool.Call) (tool.Step, error) {
	return func(ctx context.Context, call tool.Call) (tool.Step, error) {
		fields, problems := pick(call)
		in, more, err := rights.Input(ctx, call, c.model, fields)
		if err != nil {
			return tool.Step{}, err
		}
		if problems = append(problems, more...); len(problems) > 0 {
			return invalid(c.facts(call, fields), append(problems, record.MissingRefs(ctx, c.store, c.model, in.Values)...)), nil
		}
		w := plan(call, in)
		w.fields = fields
		if w.probes = rights.Probes(c.caller, c.model, in); w.hold == nil && len(w.probes) > 0 {
			w.hold = probeHold()
		}
		return c.step(call, w), nil
	}
}

func (c modelTools) deleteTool() *tool.Tool {
	return c.withVersion(objectOf(properties{})).forWrite(&tool.Tool{
		Title:       "Delete " + c.model.Noun(),
		Description: "Delete one " + c.model.Noun() + ", unless other records refer to it." + c.approvalNote(true),
		Prepare: func(_ context.Context, call tool.Call) (tool.Step, error) {
			id := call.Text(model.ID)
			return c.step(call, write{
				name: "delete", verb: "Delete", hold: deleteHold(),
				apply: func(ctx context.Context, w *record.Writer) (record.Row, error) {
					if err := w.CheckVersion(ctx, c.model, id, rights.Integer(call.Args[model.Version])); err != nil {
						return record.Row{}, err
					}
					return record.Row{Values: model.Record{model.ID: id}}, w.Delete(ctx, c.model, id)
				},
			}), nil
		},
	})
}

func (c modelTools) actionTool(a *model.Action) *tool.Tool {
	description := a.Description
	if description == "" {
		description = a.Label() + " one " + c.model.Noun() + "."
	}
	if a.Field != nil {
		description += fmt.Sprintf(" Moves `%s` from %s to %s.", a.Field.Name, strings.Join(a.From, " or "), a.To)
	}
	var hold *tool.Hold
	if a.Approval {
		hold = &tool.Hold{Rule: ruleApproval, Reason: fmt.Sprintf("each call of %s__%s needs a person's approval", c.model.Name, a.Name)}
	}
	return c.withVersion(objectOf(properties{})).forWrite(&tool.Tool{
		Title:       a.Label() + " " + c.model.Noun(),
		Description: description + c.approvalNote(a.Approval),
		Prepare: func(_ context.Context, call tool.Call) (tool.Step, error) {
			return c.step(call, write{
				name: a.Name, verb: a.Label(), hold: hold, erases: a.Erases, keyFields: preview.KeyFields(c.model),
				apply: func(ctx context.Context, w *record.Writer) (record.Row, error) {
					if err := w.CheckVersion(ctx, c.model, call.Text(model.ID), rights.Integer(call.Args[model.Version])); err != nil {
						return record.Row{}, err
					}
					return w.Act(ctx, c.model, a, call.Text(model.ID), nil)
				},
			}), nil
		},
	})
}

func (c modelTools) approvalNote(needed bool) string {
	if !needed || !c.caller.IsAgent() {
		return ""
	}
	return " Needs a person's approval."
}

// fieldsOf is the arguments that are a record's fields and lines.
func fieldsOf(call tool.Call) map[string]any {
	return without(call.Args, model.ID, model.Version, "intent", "idempotency_key")
}

// without returns a copy.
func without(args map[string]any, names ...string) map[string]any {
	rest := maps.Clone(args)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}
