package recordpages

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

type viewPage struct {
	*records.View
	agents agents.List

	// Buttons stand in the heading, and Folded ones under More.
	Buttons, Folded []actionButton
}

func (viewPage) Template() string { return "view.html" }

// AgentLabel is empty for a credential that has none, or is no longer kept.
func (p viewPage) AgentLabel(credential string) string {
	for _, c := range p.agents {
		if c.ID == credential {
			return c.Label
		}
	}
	return ""
}

// An actionButton runs its action at once, unless it Asks first.
type actionButton struct {
	records.Action
	Address, Version, CSRF string
	Asks                   bool
}

// maxButtons is how many actions a heading has room for.
const maxButtons = 3

// actionButtons puts destructive actions last. If there are too many, it folds those and the surplus.
func (v recordsVisit) actionButtons(view *records.View) (shown, folded []actionButton) {
	var plain, destructive []actionButton
	for _, a := range view.Actions {
		b := actionButton{a, view.Link + "/run/" + a.Name, view.Version, v.CSRFToken(), len(a.Inputs) > 0 || v.model.Irreversible(a)}
		if a.Destructive {
			destructive = append(destructive, b)
		} else {
			plain = append(plain, b)
		}
	}
	all, room := slices.Concat(plain, destructive), min(len(plain), maxButtons)
	if len(all) <= maxButtons || len(all) == room+1 {
		return all, nil
	}
	return all[:room], all[room:]
}

func (p Pages) showRecord(v recordsVisit) error {
	below, _ := strconv.ParseUint(v.Request.FormValue("history_before"), 10, 31) // anything else gives the newest
	view, err := v.client.View(v.Ctx, v.model, v.id, int(below))
	if err == nil {
		err = v.client.AddHistory(v.Ctx, view)
	}
	if err != nil {
		return err
	}
	data := viewPage{View: view}
	data.Buttons, data.Folded = v.actionButtons(view)
	if slices.ContainsFunc(view.History.Entries, func(e records.Entry) bool { return e.Credential != "" }) {
		if data.agents, err = agents.All(v.Visit, p.Identity, agents.Everyone); err != nil {
			return err
		}
	}
	if view.Deleted {
		return v.Render(http.StatusNotFound, data)
	}
	if err := cmp.Or(v.client.AddLineActions(v.Ctx, view), v.client.AddRelated(v.Ctx, view)); err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}
