package records

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// An Action is a step that a record can take.
type Action struct {
	recordapi.Action
	Inputs []*Field `json:"inputs"`
}

var deletion = Action{Action: recordapi.Action{
	Name: "delete", Label: "Delete", Destructive: true,
	Description: "It is removed, with any lines that it has. Its address keeps its history, from which you can undo this.",
}}

// Action finds one by its name. Deleting counts as one.
func (m *Model) Action(name string) (Action, error) {
	if i := slices.IndexFunc(m.Actions, func(a Action) bool { return a.Name == name }); i >= 0 {
		return m.Actions[i], nil
	}
	if name == deletion.Name && m.Can(name) {
		return deletion, nil
	}
	return Action{}, ErrNotFound
}

// Irreversible is true unless the action is a plain move that another can follow.
func (m *Model) Irreversible(a Action) bool {
	return a.Approval || a.Destructive || a.Field == "" ||
		!slices.ContainsFunc(m.Actions, func(next Action) bool { return next.Field == a.Field && slices.Contains(next.From, a.To) })
}

// Phrase reports whether the record can't follow the label as its object: the label is
// more than a verb, or its object is an amount, as for a refund.
func (a Action) Phrase() bool {
	return strings.Contains(a.Label, " ") || slices.ContainsFunc(a.Inputs, func(f *Field) bool { return f.Kind == recordapi.Money })
}

// startsFrom is false for a move that the record is in no state for.
func (a Action) startsFrom(r record) bool {
	return a.Field == "" || slices.Contains(a.From, r.text(a.Field))
}

// inputForm asks for values to use on stored records. sent is nil for a new form.
func (cl *Client) inputForm(m *Model, fields []*Field, subjects []record, sent url.Values) *Form {
	inputs := &Model{Fields: fields}
	f := &Form{Model: inputs, Inputs: inputsOf(fields, nil)}
	if sent != nil {
		f = cl.Read(inputs, "", sent)
		f.erasure = sent.Get("erasure")
	}
	f.subjectModel, f.subjects = m, subjects
	return f
}

// ActionForm has the inputs of an action on one record, if it takes any. sent is
// nil for a new form.
func (cl *Client) ActionForm(v *View, a Action, sent url.Values) *Form {
	var subjects []record
	if !v.Deleted {
		subjects = []record{v.stored.Value}
	}
	return cl.inputForm(v.Model, a.Inputs, subjects, sent)
}

// A Made is a record that an action created.
type Made struct{ Model, ID string }

// Run runs an action, or delete, on a record as it stood at the form's Version.
// After a Refusal, the form says what is wrong. A repeat with the same key
// changes nothing.
func (cl *Client) Run(ctx context.Context, a Action, id string, f *Form, key string) ([]Made, error) {
	args, err := cl.parse(ctx, f, running)
	if err != nil {
		return nil, err
	}
	made, err := cl.run(ctx, a, f, withKey(withVersion(args, id, f.Version), key))
	if r, refused := errors.AsType[*Refusal](err); refused && slices.ContainsFunc(r.problems, f.concerns) {
		f.mark(r, running)
	}
	return made, err
}

func (cl *Client) run(ctx context.Context, a Action, f *Form, args arguments) ([]Made, error) {
	if a.Erases && f.erasure != "" {
		args["erasure__shown"] = f.erasure
	}
	var answer struct{ Created []Made }
	err := cl.ask(ctx, "the form", f.subjectModel.Name+"__"+a.Name, args, &answer)
	if r, refused := errors.AsType[*Refusal](err); refused && r.Outcome == dispatch.Conflict && a.Erases {
		r.Message = "someone changed this record, or one that goes with it, after you opened this page, so nothing was done. This is how it stands now"
	}
	return slices.DeleteFunc(answer.Created, func(made Made) bool { return cl.Model(made.Model) == nil }), err
}

// A MadeTable has the records of one model that an action created.
type MadeTable struct {
	Table
	Model *Model
}

// MadeTables reads the records, and keeps the order of their models.
func (cl *Client) MadeTables(ctx context.Context, made []Made) (tables []MadeTable, err error) {
	ids := map[string][]string{}
	for _, one := range made {
		if ids[one.Model] = append(ids[one.Model], one.ID); len(ids[one.Model]) == 1 {
			tables = append(tables, MadeTable{Model: cl.Model(one.Model)})
		}
	}
	for i, t := range tables {
		found, err := cl.findByID(ctx, t.Model, ids[t.Model.Name])
		if err == nil {
			tables[i].Table, err = cl.table(ctx, t.Model, t.Model.columns(""), found)
		}
		if err != nil {
			return nil, err
		}
	}
	return tables, nil
}
