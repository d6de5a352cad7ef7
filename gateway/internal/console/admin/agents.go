package admin

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

type agentsPage struct {
	// Owner is empty for everyone.
	Owner  string
	Agents []rights.Agent
}

func (agentsPage) Template() string { return "agents.html" }

func (p Pages) showAgents(v *page.Visit) error {
	data := agentsPage{Owner: v.Request.Form.Get("owner")}
	live, err := agents.Live(v, p.Identity, agents.Everyone)
	if err != nil {
		return err
	}
	live = slices.DeleteFunc(live, func(c identity.Credential) bool { return data.Owner != "" && c.User != data.Owner })
	if data.Agents, err = rights.Agents(v, p.Identity, live); err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) revokeAgent(v *page.Visit) error {
	return p.changeAgent(v, p.Identity.Revoke, "Revoked. Its next call will be refused.")
}

func (p Pages) clearContainment(v *page.Visit) error {
	return p.changeAgent(v, p.Identity.ClearContainment, "Containment is cleared. Plans that already wait still need a decision.")
}

func (p Pages) changeAgent(v *page.Visit, change func(ctx context.Context, tx *store.Tx, by, id string) error, notice string) error {
	// One that has ended counts too: another tab, or its owner, may have come first.
	all, err := agents.All(v, p.Identity, agents.Everyone)
	if err != nil {
		return err
	}
	id := v.Field("id")
	if !slices.ContainsFunc(all, func(c identity.Credential) bool { return c.ID == id }) {
		return page.NewError(http.StatusNotFound, "There is no such token or app.")
	}
	if err := p.writeAsAdmin(v, func(tx *store.Tx) error { return change(v.Ctx, tx, v.User(), id) }); err != nil {
		return err
	}
	if owner := v.Field("owner"); owner != "" {
		return v.RedirectWithNotice("/manage/agents?owner="+url.QueryEscape(owner), notice)
	}
	return v.RedirectWithNotice("/manage/agents", notice)
}
