// Package consent has the page on which a person lets an OAuth app act for them.
package consent

import (
	"embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/console/rights"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/oauth"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

//go:embed templates/*.html static
var files embed.FS

// Pages serves /oauth/authorize.
type Pages struct {
	OAuth    *oauth.Server
	Identity *identity.Service
}

// Route adds the page to r.
func (p Pages) Route(r page.Router) {
	r = r.With(page.Files{FS: files}, rights.Files())
	r.Get("/oauth/authorize", p.withAppRequest(showConsent))
	r.Post("/oauth/authorize", p.withAppRequest(p.decideConsent)).Refill(p.withAppRequest(refillConsent)).CheckRepeat(p.stopIfConnected)
}

type consentPage struct {
	page.FormError
	*oauth.Request
	Asked  askedScopes
	Rights rights.Form

	// Connections are the app's earlier grants, and Replaces the ids of the ticked ones.
	Connections []rights.Agent
	Replaces    []string

	// Self is the address of this page, which carries the app's request.
	Self string

	// ReturnHost is the part of the return address that matters.
	ReturnHost string
}

func (consentPage) Template() string { return "consent.html" }

// Replacing reports whether a connection is ticked to be replaced.
func (c consentPage) Replacing(id string) bool { return slices.Contains(c.Replaces, id) }

// read fills the page in as it was sent, and returns the groups that the app gets.
func (c *consentPage) read(v *page.Visit) ([]string, error) {
	c.Replaces = v.Request.PostForm["replace"]
	return c.Rights.Read(v)
}

// withAppRequest checks the app's request before the person is asked to sign in.
// Anyone can register a return address, so nobody is sent to one until they have.
func (p Pages) withAppRequest(next func(*page.Visit, *consentPage) error) page.Handler {
	return func(v *page.Visit) error {
		// Browsers apply form-action to the redirect that follows a form, too.
		v.Response.Header().Set("Content-Security-Policy", page.ContentPolicy)
		request, err := p.OAuth.Authorize(v.Request)
		if refusal, ok := errors.AsType[*oauth.AuthorizeError](err); ok && refusal.Redirect != "" {
			return page.SignedIn(func(v *page.Visit) error { return refuseApp(v, refusal) })(v)
		}
		if err != nil {
			return refuseApp(v, err)
		}
		return page.SignedIn(page.RecentSignIn(func(v *page.Visit) error {
			data, err := p.loadConsent(v, request)
			if err != nil {
				return err
			}
			return next(v, data)
		}))(v)
	}
}

func (p Pages) loadConsent(v *page.Visit, request *oauth.Request) (_ *consentPage, err error) {
	data := &consentPage{Request: request, Self: v.Request.URL.RequestURI(), ReturnHost: returnHost(request.RedirectURI)}
	if data.Rights, err = rights.Offer(v, request.Scopes...); err != nil {
		return nil, err
	}
	data.Asked = sortScopes(request.Scopes, data.Rights.Groups)
	_ = v.Authority.SaveUses(v.Ctx) // the connections are worth showing without their latest use
	connections, err := p.OAuth.Connections(v.Ctx, request, v.User())
	if err != nil {
		return nil, err
	}
	data.Connections, err = rights.Agents(v, p.Identity, connections)
	return data, err
}

func returnHost(address string) string {
	if u, err := url.Parse(address); err == nil && (u.Scheme == "https" || u.Scheme == "http") {
		return u.Host
	}
	address, _, _ = strings.Cut(address, "?")
	return address
}

func refuseApp(v *page.Visit, err error) error {
	refusal, ok := errors.AsType[*oauth.AuthorizeError](err)
	// The sign-in form's form-action would block a redirect, and show nothing.
	fromSignIn := v.Request.Method == http.MethodGet && v.Request.Header.Get("Sec-Fetch-Site") == "same-origin"
	switch {
	case !ok:
		return err
	case refusal.Redirect != "" && !fromSignIn:
		return v.Redirect(refusal.Redirect)
	default:
		return v.Render(http.StatusBadRequest, page.ErrorPage{
			Title: "This application can't connect", Text: prose.Sentence(refusal.Description) + " (" + refusal.Code + ")",
			Back: template.URL(refusal.Redirect), BackHost: returnHost(refusal.Redirect),
		})
	}
}

func showConsent(v *page.Visit, data *consentPage) error { return v.Render(http.StatusOK, data) }

func refillConsent(v *page.Visit, data *consentPage) error {
	_, _ = data.read(v) // what is wrong is said when it is sent
	return showConsent(v, data)
}

// stopIfConnected keeps a repeated Allow from bringing the app a code that it has
// redeemed, as a second use of that would end the grant.
func (p Pages) stopIfConnected(v *page.Visit, sentAt time.Time) error {
	request, err := p.OAuth.Authorize(v.Request)
	if err != nil {
		return refuseApp(v, err)
	}
	newestFirst, err := p.OAuth.Connections(v.Ctx, request, v.User())
	if err != nil || len(newestFirst) == 0 || newestFirst[0].CreatedAt.Before(sentAt.Truncate(time.Millisecond)) {
		return err
	}
	return v.RedirectWithNotice("/security", "You already allowed this app, and it is connected. You can go back to it.")
}

func (p Pages) decideConsent(v *page.Visit, data *consentPage) error {
	var to string
	groups, err := data.read(v)
	if data.Rights.Retick(v) {
		return v.Render(http.StatusOK, data)
	}
	switch v.Field("decision") {
	case "deny":
		to, err = p.OAuth.Deny(v.Ctx, data.Request, v.User())
	case "allow":
		if err == nil {
			to, err = p.OAuth.Allow(v.Ctx, data.Request, oauth.Consent{
				User: v.User(), Groups: groups, ReadOnly: data.Rights.ReadOnly, Compact: data.Rights.Compact,
				Lifetime: data.Rights.Lifetime(), Replaces: data.Replaces,
			})
		}
	default:
		err = page.NewError(http.StatusBadRequest, "Press Allow or Deny.")
	}
	if err != nil {
		return refuseApp(v, v.RenderAgain(err, data))
	}
	return v.Redirect(to)
}
