package console

import (
	"crypto/rand"
	"net/http"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

type recordPage struct {
	formError
	*records.View

	// Key makes a form that is sent twice run once.
	Key string

	// Action is the one to confirm.
	Action records.Action
}

func showRecord(v recordsVisit) error {
	view, err := v.client.View(v.ctx, v.model, v.id)
	if err == nil {
		err = v.client.Relate(v.ctx, view)
	}
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "records_view", recordPage{View: view, Key: rand.Text()})
}

// action finds the one in the path. Deleting counts as one.
func (v recordsVisit) action() (records.Action, error) {
	name := v.r.PathValue("command")
	if i := slices.IndexFunc(v.model.Actions, func(a records.Action) bool { return a.Name == name }); i >= 0 {
		return v.model.Actions[i], nil
	}
	if name == "delete" && v.model.Can(name) {
		return records.Action{Name: name, Label: "Delete", Description: "It is removed for good, with any lines that it has.", Destructive: true}, nil
	}
	return records.Action{}, records.ErrNotFound
}

func (v recordsVisit) confirmation() (*recordPage, error) {
	action, err := v.action()
	if err != nil {
		return nil, err
	}
	view, err := v.client.View(v.ctx, v.model, v.id)
	return &recordPage{View: view, Key: rand.Text(), Action: action}, err
}

func confirmCommand(v recordsVisit) error {
	page, err := v.confirmation()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "records_confirm", page)
}

func runCommand(v recordsVisit) error {
	action, err := v.action()
	if err != nil {
		return err
	}
	if refusal := v.client.Run(v.ctx, v.model, action.Name, v.id, v.field("version"), v.field("key")); refusal != nil {
		page, err := v.confirmation()
		if err != nil {
			return err
		}
		return v.again(wordRefusal(refusal), "records_confirm", page)
	}
	if action.Name == "delete" {
		return v.done(v.model.Path(), "The "+v.model.Noun()+" was deleted.")
	}
	return v.done(v.model.Path()+"/"+v.id, action.Label+": done.")
}
