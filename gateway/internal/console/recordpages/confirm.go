package recordpages

import (
	"errors"
	"net/http"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
	"github.com/gatehouse/gatehouse/store"
)

type confirmPage struct {
	page.FormError
	*records.View
	Action records.Action
}

func (confirmPage) Template() string { return "confirm.html" }

// action finds the one in the path. Deleting counts as one.
func (v recordsVisit) action() (records.Action, error) {
	name := v.Request.PathValue("command")
	if i := slices.IndexFunc(v.model.Actions, func(a records.Action) bool { return a.Name == name }); i >= 0 {
		return v.model.Actions[i], nil
	}
	if name == "delete" && v.model.Can(name) {
		return records.Action{Name: name, Label: "Delete", Description: "It is removed, with any lines that it has. Its address keeps its history, from which you can undo this.", Destructive: true}, nil
	}
	return records.Action{}, records.ErrNotFound
}

func (v recordsVisit) loadConfirmPage() (*confirmPage, error) {
	action, err := v.action()
	if err != nil {
		return nil, err
	}
	view, err := v.client.View(v.Ctx, v.model, v.id, 0)
	if err == nil && view.Deleted && (!action.Erases || len(view.Actions) == 0) {
		err = records.ErrNotFound
	}
	return &confirmPage{View: view, Action: action}, err
}

func confirmCommand(v recordsVisit) error {
	data, err := v.loadConfirmPage()
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

func runCommand(v recordsVisit) error {
	action, err := v.action()
	if err != nil {
		return err
	}
	refusal := v.client.Run(v.Ctx, v.model, action.Name, v.id, v.Field("version"), v.SendingKey())
	if errors.Is(refusal, store.ErrUncertain) { // which a failure to show the record would hide
		return refusal
	} else if refusal != nil {
		data, err := v.loadConfirmPage()
		if err != nil {
			return err
		}
		return v.RenderAgain(refusalToPageError(refusal), data)
	}
	if action.Name == "delete" {
		return v.RedirectWithNotice(v.model.Path(), "The "+v.model.Noun()+" was deleted.")
	}
	return v.RedirectWithNotice(v.model.Path()+"/"+v.id, action.Label+": done.")
}
