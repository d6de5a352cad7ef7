package console

import (
	"crypto/rand"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

type recordFormPage struct {
	formError
	*records.Form

	// Key makes a form that is sent twice run once.
	Key string

	// Focus is the line that was just added.
	Focus *records.Line
}

func showRecordForm(v recordsVisit) error {
	f, err := v.client.Form(v.ctx, v.model, v.id)
	if err != nil {
		return err
	}
	return v.renderForm(&recordFormPage{Form: f}, nil)
}

func saveRecord(v recordsVisit) error {
	page := &recordFormPage{Form: v.client.Read(v.model, v.id, v.r.PostForm)}
	switch {
	case v.r.PostForm.Has("add"):
		page.Focus = page.AddLine()
	case v.r.PostForm.Has("remove"):
		page.RemoveLine(v.field("remove"))
	default:
		id, err := v.client.Save(v.ctx, page.Form, v.field("key"))
		if err != nil {
			return v.renderForm(page, err)
		}
		return v.done(v.model.Path()+"/"+id, "The "+v.model.Noun()+" was saved.")
	}
	return v.renderForm(page, nil)
}

func (v recordsVisit) renderForm(page *recordFormPage, refusal error) error {
	page.Key = rand.Text()
	if err := v.client.Complete(v.ctx, page.Form); err != nil {
		return err
	}
	if refusal != nil {
		return v.again(wordRefusal(refusal), "records_form", page)
	}
	return v.render(http.StatusOK, "records_form", page)
}
