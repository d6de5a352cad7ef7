package console

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

type agentsPage struct {
	// Owner is empty for everyone.
	Owner  string
	Agents []identity.Credential
}

// liveAgents lists everyone's tokens and apps, newest first.
func (v *visit) liveAgents() ([]identity.Credential, error) {
	apps, err := v.liveCredentials(identity.OAuthGrant, "")
	if err != nil {
		return nil, err
	}
	tokens, err := v.liveCredentials(identity.AgentToken, "")
	agents := slices.Concat(apps, tokens)
	slices.SortStableFunc(agents, func(a, b identity.Credential) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return agents, err
}

func showAgents(v *visit) error {
	page := agentsPage{Owner: v.r.Form.Get("owner")}
	agents, err := v.liveAgents()
	if err != nil {
		return err
	}
	page.Agents = slices.DeleteFunc(agents, func(c identity.Credential) bool { return page.Owner != "" && c.User != page.Owner })
	return v.render(http.StatusOK, "manage_agents", page)
}

func revokeAgent(v *visit) error {
	return v.changeAgent(v.Identity.Revoke, "Revoked. Its next call will be refused.")
}

func releaseAgent(v *visit) error {
	return v.changeAgent(v.Identity.ClearContainment, "Containment is cleared. Plans that already wait still need a decision.")
}

func (v *visit) changeAgent(change func(ctx context.Context, tx *store.Tx, by, id string) error, notice string) error {
	agents, err := v.liveAgents()
	if err != nil {
		return err
	}
	id := v.field("id")
	if !slices.ContainsFunc(agents, func(c identity.Credential) bool { return c.ID == id }) {
		return problem(http.StatusNotFound, "There is no such token or app, or it has ended already.")
	}
	if err := v.writeAsAdmin(func(tx *store.Tx) error { return change(v.ctx, tx, v.user(), id) }); err != nil {
		return err
	}
	if owner := v.field("owner"); owner != "" {
		return v.done("/manage/agents?owner="+url.QueryEscape(owner), notice)
	}
	return v.done("/manage/agents", notice)
}
