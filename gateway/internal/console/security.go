package console

import (
	"net/http"

	"github.com/gatehouse/gatehouse/oauth/identity"
)

const securityLogLength = 25

type securityPage struct {
	Groups       []string
	Factors      identity.Factors
	Apps, Tokens credentialForms
	Log          []securityEntry
	URL          string
}

// credentialForms are credentials, with the token for the forms beside each.
type credentialForms struct {
	List []identity.Credential
	CSRF string
}

func showSecurity(v *visit) error {
	user, err := v.Identity.User(v.ctx, v.Store, v.user())
	if err != nil {
		return err
	}
	page := securityPage{Groups: user.Groups, URL: v.base() + "/mcp"}
	page.Apps.CSRF, page.Tokens.CSRF = v.csrfToken(), v.csrfToken()
	if page.Factors, err = v.Identity.Factors(v.ctx, user.Name); err != nil {
		return err
	}
	if page.Apps.List, err = v.liveCredentials(identity.OAuthGrant, user.Name); err != nil {
		return err
	}
	if page.Tokens.List, err = v.liveCredentials(identity.AgentToken, user.Name); err != nil {
		return err
	}
	events, err := v.Identity.SecurityLog(v.ctx, user.Name, securityLogLength)
	if err != nil {
		return err
	}
	for _, e := range events {
		page.Log = append(page.Log, describeSecurityEvent(e))
	}
	return v.render(http.StatusOK, "security", page)
}
