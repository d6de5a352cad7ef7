package recordpages

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/records"
)

type viewPage struct {
	*records.View
	agents agents.List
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
	if slices.ContainsFunc(view.History.Entries, func(e records.Entry) bool { return e.Credential != "" }) {
		if data.agents, err = agents.All(v.Visit, p.Identity, agents.Everyone); err != nil {
			return err
		}
	}
	if view.Deleted {
		return v.Render(http.StatusNotFound, data)
	}
	if err := v.client.AddRelated(v.Ctx, view); err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}
