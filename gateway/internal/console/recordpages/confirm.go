package recordpages

import (
	"cmp"
	"errors"
	"net/url"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/store"
)

type confirmPage struct {
	page.FormError
	*records.View
	Action  records.Action
	Form    *records.Form
	Erasure *records.Erasure
}

func (confirmPage) Template() string { return "confirm.html" }

// An inputPage is a confirmPage that is filled in.
type inputPage struct{ *confirmPage }

// Basis implements page.Editor.
func (p inputPage) Basis() string { return p.Version + p.Form.Layout() }

// loadConfirmPage takes nil for a new form.
func (v recordsVisit) loadConfirmPage(sent url.Values) (*confirmPage, error) {
	action, err := v.model.Action(v.Request.PathValue("command"))
	if err != nil {
		return nil, err
	}
	view, err := v.client.View(v.Ctx, v.model, v.id, 0)
	if err != nil {
		return nil, err
	}
	return &confirmPage{View: view, Action: action, Form: v.client.ActionForm(view, action, sent)}, nil
}

func (v recordsVisit) renderConfirmPage(data *confirmPage, refusal error) (err error) {
	if data.Deleted && (!data.Action.Erases || len(data.Actions) == 0) {
		return records.ErrNotFound
	}
	if data.Erasure, err = v.client.Erasure(v.Ctx, v.model, data.Action, data.Row); err != nil {
		return err
	}
	if len(data.Form.Inputs) > 0 {
		return v.renderInputs(inputPage{data}, data.Form, refusal)
	}
	return v.renderInputs(data, data.Form, refusal)
}

func confirmCommand(v recordsVisit) error {
	data, err := v.loadConfirmPage(nil)
	if err != nil {
		return err
	}
	return v.renderConfirmPage(data, nil)
}

func refillCommand(v recordsVisit) error {
	data, err := v.loadConfirmPage(v.Request.PostForm)
	switch {
	case err != nil:
		return err
	case len(data.Form.Inputs) == 0:
		return v.RedirectNotDone(data.Link)
	default:
		return v.renderConfirmPage(data, nil)
	}
}

func runCommand(v recordsVisit) error {
	data, err := v.loadConfirmPage(v.Request.PostForm)
	if err != nil {
		return err
	}
	made, err := v.client.Run(v.Ctx, data.Action, v.id, data.Form, v.SendingKey())
	switch {
	case errors.Is(err, store.ErrUncertain): // which a failure to show the record would hide
		return err
	case err != nil:
		return v.renderConfirmPage(data, err)
	case data.Action.Name == "delete":
		return v.RedirectWithNotice(v.model.Path(), "The "+v.model.Noun()+" was deleted.")
	default:
		return v.leadOn(made, data.Action.Label+": done.", cmp.Or(data.Parent, data.Link))
	}
}

type madePage struct {
	Model      *records.Model
	Done, Back string
	Tables     []records.MadeTable
}

func (madePage) Template() string { return "made.html" }

// leadOn ends an action at the record that it made, at a list of several, or else
// back where it began. A line's gets the list, for the way back to the other lines.
func (v recordsVisit) leadOn(made []records.Made, done, back string) error {
	if len(made) == 1 && v.model.Parent == "" {
		m := v.client.Model(made[0].Model)
		return v.RedirectWithNotice(m.Path()+"/"+made[0].ID, done+" It made this "+m.Noun()+".")
	}
	// The action has run, which a failure to read what it made must not hide.
	if tables, err := v.client.MadeTables(v.Ctx, made); err == nil && len(tables) > 0 {
		return v.RenderResult(madePage{v.model, done, back, tables})
	}
	return v.RedirectWithNotice(back, done)
}
