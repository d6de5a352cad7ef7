package commands

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

func (c modelTools) createTool() *tool.Tool {
	m := c.model
	w := write{name: "create", verb: "Create", creates: true, apply: func(ctx context.Context, w *record.Writer, _ rights.Target, in record.Input) (record.Row, error) {
		return w.Create(ctx, m, in)
	}}
	if m.CreateApproval {
		w.hold = createHold(m)
	}
	return c.recordSchema(m, false, nil).forWrite(c.writing(w, m, func(call tool.Call) (request, []tool.Problem) {
		return request{targets: rights.Targets{All: make([]rights.Target, 1)}, fields: rights.ForCreate(m, fieldsOf(call))}, nil
	}, &tool.Tool{
		Title:        "Create " + m.Noun(),
		Description:  fmt.Sprintf("Create one %s. %s%s", m.Noun(), m.Description, c.approvalNote(m.CreateApproval)),
		NullIsAbsent: true,
	}))
}

func (c modelTools) updateTool() *tool.Tool {
	m, lists := c.model, rights.ListArgumentsBeside(c.model)
	w := write{name: "update", verb: "Change", apply: func(ctx context.Context, w *record.Writer, t rights.Target, in record.Input) (record.Row, error) {
		return w.Update(ctx, m, t.ID, t.Version, in)
	}}
	about := fmt.Sprintf("Change one %s. Fields are as in %s__create.", m.Noun(), m.Name)
	if m.Single {
		about = fmt.Sprintf("Change the %s. %s", m.Noun(), m.Description)
		w.hold = &tool.Hold{Rule: ruleApproval, Reason: "each change of the " + m.Noun() + " needs a person's approval"}
	}
	return c.withTargets(c.recordSchema(m, true, nil), lists).forWrite(c.writing(w, m, func(call tool.Call) (request, []tool.Problem) {
		targets, problems := lists.Targets(call, m)
		fields, more := rights.ForUpdate(m, fieldsOf(call, lists.IDs, lists.Versions))
		if targets.List != "" && fields[rights.Lines] != nil && m.Lines != nil {
			more = append(more, tool.Problem{Field: rights.Lines, Message: fmt.Sprintf(
				"can't go with `%s`, as each %s has its own: leave it out, and change lines with %s__update", lists.IDs, m.Name, m.Lines.Name)})
		}
		return request{targets: targets, fields: fields}, append(problems, more...)
	}, &tool.Tool{
		Title: "Update " + m.Noun(),
		Description: fmt.Sprintf("%s List those to empty in `%s`; without it, null empties.", about, rights.ClearArgument(m)) +
			c.followNote() + c.approvalNote(m.Single),
	}))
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

func (c modelTools) deleteTool() *tool.Tool {
	w := write{
		name: "delete", verb: "Delete", hold: deleteHold(), deletes: true,
		apply: func(ctx context.Context, w *record.Writer, t rights.Target, _ record.Input) (record.Row, error) {
			if err := w.CheckVersion(ctx, c.model, t.ID, t.Version); err != nil {
				return record.Row{}, err
			}
			return record.Row{Values: model.Record{model.ID: t.ID}}, w.Delete(ctx, c.model, t.ID)
		},
	}
	return c.onRecords(w, nil, &tool.Tool{
		Title:       "Delete " + c.model.Noun(),
		Description: "Delete one " + c.model.Noun() + ", unless other records refer to it." + c.approvalNote(true),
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
	w := write{
		name: a.Name, verb: verbOf(a), action: a,
		apply: func(ctx context.Context, w *record.Writer, t rights.Target, in record.Input) (record.Row, error) {
			if err := w.CheckVersion(ctx, c.model, t.ID, t.Version); err != nil {
				return record.Row{}, err
			}
			return w.Act(ctx, c.model, a, t.ID, in.Values)
		},
	}
	if a.Approval {
		w.hold = &tool.Hold{Rule: ruleApproval, Reason: fmt.Sprintf("each call of %s__%s needs a person's approval", c.model.Name, a.Name)}
	}
	return c.onRecords(w, a.Inputs, &tool.Tool{Title: a.Label() + " " + c.model.Noun(), Description: description + c.approvalNote(a.Approval)})
}

// verbOf goes before a record: "Post invoice", but "Record payment: invoice".
func verbOf(a *model.Action) string {
	if strings.Contains(a.Name, "_") {
		return a.Label() + ":"
	}
	return a.Label()
}

// onRecords completes a tool that takes records, and the fields of inputs if that is not nil.
func (c modelTools) onRecords(w write, inputs *model.Model, t *tool.Tool) *tool.Tool {
	lists := rights.ListArgumentsBeside(inputs)
	s := objectOf(properties{})
	if inputs != nil {
		s = c.recordSchema(inputs, false, nil)
	}
	if w.action != nil {
		s = c.withErasureShown(w.action, s)
	}
	return c.withTargets(s, lists).forWrite(c.writing(w, inputs, func(call tool.Call) (r request, problems []tool.Problem) {
		if r.targets, problems = lists.Targets(call, c.model); inputs != nil {
			r.fields = rights.ForCreate(inputs, fieldsOf(call, lists.IDs, lists.Versions, erasureShown))
		}
		return r, problems
	}, t))
}

// A picker takes from a call the records and fields that it means. It may meet any shape of JSON.
type picker func(tool.Call) (request, []tool.Problem)

// writing has t carry out command. The fields that pick gives are those of m, which is
// nil if there are none.
func (c modelTools) writing(command write, m *model.Model, pick picker, t *tool.Tool) *tool.Tool {
	t.Advise = c.adviseInput(m, pick)
	t.Prepare = func(ctx context.Context, call tool.Call) (tool.Step, error) {
		w := command
		var problems []tool.Problem
		w.request, problems = pick(call)
		facts := c.factsOf(call, m, w.logged())
		if m != nil {
			in, more, err := rights.Input(ctx, call, m, w.fields)
			if err != nil {
				return tool.Step{}, err
			}
			if w.input, problems = in, append(problems, more...); len(problems) > 0 {
				problems = append(problems, record.MissingRefs(ctx, c.store, m, in.Values)...)
			}
		}
		if len(problems) > 0 {
			return invalid(facts, problems), nil
		}
		if w.action != nil {
			w.probes = rights.InputProbes(c.caller, w.action, w.input.Values)
		} else {
			w.probes = rights.Probes(c.caller, c.model, w.input)
		}
		if w.hold == nil && len(w.probes) > 0 {
			w.hold = probeHold()
		}
		if w.creates && c.store.Dialect() == store.Postgres {
			w.highest = record.ReadHighest(ctx, c.store, m, w.input)
		}
		return c.step(call, w, facts), nil
	}
	return t
}

func (c modelTools) approvalNote(needed bool) string {
	if !needed || !c.caller.IsAgent() {
		return ""
	}
	return " Needs a person's approval."
}

// fieldsOf is the arguments that are a record's fields and lines, or an action's inputs.
func fieldsOf(call tool.Call, others ...string) map[string]any {
	return without(call.Args, append(others, model.ID, model.Version, "intent", "idempotency_key")...)
}

// without returns a copy.
func without(args map[string]any, names ...string) map[string]any {
	rest := maps.Clone(args)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}
