package security

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/console/agents"
	"github.com/gatehouse/gatehouse/gateway/internal/console/eventtext"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

const logLength = 25

type overviewPage struct {
	Groups       []string
	Factors      identity.Factors
	Apps, Tokens credentialForms
	SignIns      []signIn
	Servers      []server
	Log          []eventtext.Description
	URL          string

	Attributes map[string]string

	// Overwritten has the attributes that the person's next sign-in sets.
	Overwritten []string
}

func (overviewPage) Template() string { return "overview.html" }

// credentialForms are credentials, with the token for the forms beside each.
type credentialForms struct {
	List []rights.Agent
	CSRF string
}

func (p Pages) showOverview(v *page.Visit) error {
	user, err := p.Identity.User(v.Ctx, v.Store, v.User())
	if err != nil {
		return err
	}
	data := overviewPage{Groups: user.Groups, Attributes: user.Attributes, URL: v.BaseURL() + "/mcp"}
	data.Apps.CSRF, data.Tokens.CSRF = v.CSRFToken(), v.CSRFToken()
	if data.Factors, err = p.Identity.Factors(v.Ctx, user.Name); err != nil {
		return err
	}
	if data.Factors.External {
		data.Overwritten = p.MappedAttributes
	}
	if data.Apps.List, err = p.liveAgents(v, identity.OAuthGrant); err != nil {
		return err
	}
	if data.Tokens.List, err = p.liveAgents(v, identity.AgentToken); err != nil {
		return err
	}
	if data.SignIns, err = p.liveSignIns(v); err != nil {
		return err
	}
	if data.Servers, err = p.servers(v); err != nil {
		return err
	} else if data.Servers != nil {
		// Browsers apply form-action to the redirects that follow Connect, wherever they lead.
		v.Response.Header().Set("Content-Security-Policy", page.ContentPolicy)
	}
	events, err := p.Identity.SecurityLog(v.Ctx, user.Name, logLength)
	if err != nil {
		return err
	}
	for _, e := range events {
		data.Log = append(data.Log, eventtext.SecurityEvent(e))
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) liveAgents(v *page.Visit, kind identity.Kind) ([]rights.Agent, error) {
	live, err := agents.LiveOfKind(v, p.Identity, kind, v.User())
	if err != nil {
		return nil, err
	}
	return rights.Agents(v, p.Identity, live)
}
