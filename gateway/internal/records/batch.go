package records

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// A task is the name of an action, or changePrefix and that of a field.
const changePrefix = "change."

// Tasks are what can be done to the ticked records of a list.
type Tasks struct{ Actions, Changes []Choice }

// Any is false if the list needs no ticks.
func (t Tasks) Any() bool { return len(t.Actions)+len(t.Changes) > 0 }

// tasks offers the actions that some of the records are in a state for.
func (cl *Client) tasks(m *Model, found []record) (t Tasks) {
	for _, a := range m.Actions {
		if slices.ContainsFunc(found, a.startsFrom) {
			t.Actions = append(t.Actions, Choice{Value: a.Name, Label: a.Label})
		}
	}
	if m.Can(deletion.Name) {
		t.Actions = append(t.Actions, Choice{Value: deletion.Name, Label: deletion.Label})
	}
	for _, f := range cl.changeable(m) {
		t.Changes = append(t.Changes, Choice{Value: changePrefix + f.Name, Label: "Change " + f.Label})
	}
	return t
}

// changeable leaves out a currency, as only a record's own form keeps the figures of its amounts.
func (cl *Client) changeable(m *Model) []*Field {
	return m.where(func(f *Field) bool {
		return m.Can("update") && !f.ReadOnly && !f.Secret() && f.Name != m.Parent && !cl.setsCurrency(m, f)
	})
}

// A Batch is one task for several records, which is one call.
type Batch struct {
	Model *Model
	Task  string

	// Action is "update" if the Batch changes the field Changed.
	Action  Action
	Changed *Field

	// Form has the records of the Table as its subjects.
	Form *Form

	// Table has the records that it will run on, in order. LeftOut has the other
	// ticked ones, and Gone counts those that no longer exist.
	Table
	LeftOut []Omission
	Gone    int
}

// An Omission is a ticked record that a Batch can't run on.
type Omission struct {
	Row
	Why string
}

// Batch reads the records as they stand. sent is nil for a new form.
func (cl *Client) Batch(ctx context.Context, m *Model, task string, ids []string, sent url.Values) (*Batch, error) {
	b := &Batch{Model: m, Task: task}
	if err := cl.findTask(b); err != nil {
		return nil, err
	}
	if len(ids) > maxLimit {
		return nil, &Refusal{Outcome: dispatch.Denied, Message: "at most 1,000 records can be changed at once: tick fewer"}
	}
	found, err := cl.findByID(ctx, m, ids)
	if err != nil {
		return nil, err
	}
	b.Gone = len(distinct(ids)) - len(found)
	columns := m.columns("")
	if b.Changed != nil && !slices.Contains(columns, b.Changed) { // to show what is replaced
		columns = append([]*Field{b.Changed}, columns...)
	}
	if b.Table, err = cl.table(ctx, m, columns, found); err != nil {
		return nil, err
	}
	b.Form = cl.inputForm(m, b.Action.Inputs, slices.Clone(found), sent)
	for _, r := range found {
		if !b.Action.startsFrom(r) {
			b.leaveOut(r.id(), "It is "+optionLabel(r.text(b.Action.Field))+".")
		}
	}
	if b.Changed != nil { // a blank empties it, and no default applies
		b.Form.Inputs[0].Stored, b.Form.Inputs[0].forced = true, true
	}
	return b, nil
}

func (cl *Client) findTask(b *Batch) (err error) {
	name, changes := strings.CutPrefix(b.Task, changePrefix)
	if !changes {
		b.Action, err = b.Model.Action(name)
		return err
	}
	if b.Changed = b.Model.field(name); !slices.Contains(cl.changeable(b.Model), b.Changed) {
		return ErrNotFound
	}
	b.Action = Action{Action: recordapi.Action{Name: "update", Label: "Change"}, Inputs: []*Field{b.Changed}}
	return nil
}

func (b *Batch) leaveOut(id, why string) {
	if i := slices.IndexFunc(b.Rows, func(r Row) bool { return r.ID == id }); i >= 0 {
		b.LeftOut = append(b.LeftOut, Omission{b.Rows[i], why})
		b.Rows, b.Form.subjects = slices.Delete(b.Rows, i, i+1), slices.Delete(b.Form.subjects, i, i+1)
	}
}

// Versions changes with any of the records that the Batch will run on.
func (b *Batch) Versions() string {
	all := make([]string, len(b.Form.subjects))
	for i, r := range b.Form.subjects {
		all[i] = r.id() + ":" + r.text("version")
	}
	return strings.Join(all, " ")
}

// RunBatch changes all of the records or none, and none unless they have the
// Versions that the person saw. After a Refusal, the Batch says what is wrong.
// A repeat with the same key changes nothing.
func (cl *Client) RunBatch(ctx context.Context, b *Batch, seen, key string) ([]Made, error) {
	changed := &Refusal{Outcome: dispatch.Conflict, Message: "someone changed one of these records after you opened this page, so nothing was done. This is how they stand now"}
	if seen != b.Versions() || seen == "" {
		return nil, changed
	}
	args, err := cl.parse(ctx, b.Form, running)
	if err != nil {
		return nil, err
	}
	ids, versions := idsOf(b.Rows), []any{}
	for _, r := range b.Form.subjects {
		versions = append(versions, r["version"])
	}
	args[b.argument("ids")], args[b.argument("versions")] = ids, versions
	made, err := cl.run(ctx, b.Action, b.Form, withKey(args, key))
	r, refused := errors.AsType[*Refusal](err)
	switch {
	case refused && r.Outcome == dispatch.Conflict:
		return nil, changed
	case refused && len(r.problems) > 0:
		b.mark(r, ids)
	}
	return made, err
}

// argument gives way to a field of the same name.
func (b *Batch) argument(name string) string {
	if b.Changed != nil && b.Model.field(name) != nil {
		return name + "__records"
	}
	return name
}

// mark leaves out each record that was refused, and says why.
func (b *Batch) mark(r *Refusal, ids []string) {
	before := len(b.Rows)
	for _, p := range r.problems {
		place, numbered := strings.CutPrefix(p.Field, b.argument("ids")+".")
		if i, err := strconv.Atoi(place); numbered && err == nil && i < len(ids) {
			b.leaveOut(ids[i], prose.Sentence(cmp.Or(p.Plain, p.Message)))
		}
	}
	switch len(b.Rows) {
	case before:
		b.Form.mark(r, running)
	case 0:
		r.Message = "nothing was done, as each record was refused. Go back to the list to try another way"
	default:
		r.Message = "nothing was done, as some records were refused. They are now left out, and you can go on with the others"
	}
}
