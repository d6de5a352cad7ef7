package recordpages

import (
	"errors"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/store"
)

type formPage struct {
	page.FormError
	*records.Form

	// Focus is the line that was just added.
	Focus *records.Line
}

func (formPage) Template() string { return "form.html" }

// Basis implements page.Editor.
func (p formPage) Basis() string { return p.Version + p.Layout() }

func showRecordForm(v recordsVisit) error {
	f, err := v.client.Form(v.Ctx, v.model, v.id)
	if err != nil {
		return err
	}
	return v.renderForm(&formPage{Form: f}, nil)
}

func refillRecordForm(v recordsVisit) error {
	return v.renderForm(&formPage{Form: v.client.Read(v.model, v.id, v.Request.PostForm)}, nil)
}

func saveRecord(v recordsVisit) error {
	data := &formPage{Form: v.client.Read(v.model, v.id, v.Request.PostForm)}
	switch {
	case v.Request.PostForm.Has("add"):
		data.Focus = data.AddLine()
	case v.Request.PostForm.Has("remove"):
		data.RemoveLine(v.Field("remove"))
	default:
		id, err := v.client.Save(v.Ctx, data.Form, v.SendingKey())
		if errors.Is(err, store.ErrUncertain) { // which a failure to show the form would hide
			return err
		} else if err != nil {
			return v.renderForm(data, err)
		}
		return v.RedirectWithNotice(v.model.Path()+"/"+id, "The "+v.model.Noun()+" was saved.")
	}
	return v.renderForm(data, nil)
}

func (v recordsVisit) renderForm(data *formPage, refusal error) error {
	return v.renderInputs(data, data.Form, refusal)
}

// renderInputs shows a page that has a form, with the refusal if there is one.
func (v recordsVisit) renderInputs(data page.Form, f *records.Form, refusal error) error {
	if err := v.client.AddChoices(v.Ctx, f); err != nil {
		return err
	}
	if refusal != nil {
		return v.RenderAgain(refusalToPageError(refusal), data)
	}
	return v.Render(http.StatusOK, data)
}
