package console

import (
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/oauth"
)

type consentPage struct {
	formError
	*oauth.Request
	Rights rights

	// Self is the address of this page, which carries the app's request.
	Self string

	// ReturnHost is the part of the return address that matters.
	ReturnHost string
}

// authorizing checks the app's request before the person is asked to sign in.
// Anyone can register a return address, so nobody is sent to one until they have.
func authorizing(next func(*visit, *consentPage) error) handler {
	return func(v *visit) error {
		// Browsers apply form-action to the redirect that follows a form, too.
		v.w.Header().Set("Content-Security-Policy", contentPolicy)
		request, err := v.OAuth.Authorize(v.r)
		if refusal, ok := errors.AsType[*oauth.AuthorizeError](err); ok && refusal.Redirect != "" {
			return signedIn(func(v *visit) error { return v.refuseApp(refusal) })(v)
		}
		if err != nil {
			return v.refuseApp(err)
		}
		return recent(func(v *visit) (err error) {
			page := &consentPage{Request: request, Self: v.r.URL.RequestURI(), ReturnHost: returnHost(request.RedirectURI)}
			if page.Rights, err = v.offerRights(); err != nil {
				return err
			}
			return next(v, page)
		})(v)
	}
}

func returnHost(address string) string {
	if u, err := url.Parse(address); err == nil && (u.Scheme == "https" || u.Scheme == "http") {
		return u.Host
	}
	address, _, _ = strings.Cut(address, "?")
	return address
}

func (v *visit) refuseApp(err error) error {
	refusal, ok := errors.AsType[*oauth.AuthorizeError](err)
	// The sign-in form's form-action would block a redirect, and show nothing.
	fromSignIn := v.r.Method == http.MethodGet && v.r.Header.Get("Sec-Fetch-Site") == "same-origin"
	switch {
	case !ok:
		return err
	case refusal.Redirect != "" && !fromSignIn:
		return v.redirect(refusal.Redirect)
	default:
		return v.render(http.StatusBadRequest, "error", errorPage{
			Title: "This application can't connect", Text: prose.Sentence(refusal.Description) + " (" + refusal.Code + ")",
			Back: template.URL(refusal.Redirect), BackHost: returnHost(refusal.Redirect),
		})
	}
}

func showConsent(v *visit, page *consentPage) error { return v.render(http.StatusOK, "consent", page) }

func decideConsent(v *visit, page *consentPage) error {
	var to string
	var err error
	switch v.field("decision") {
	case "deny":
		to, err = v.OAuth.Deny(v.ctx, page.Request, v.user())
	case "allow":
		var groups []string
		if groups, err = page.Rights.read(v); err == nil {
			to, err = v.OAuth.Allow(v.ctx, page.Request, oauth.Consent{
				User: v.user(), Groups: groups, ReadOnly: page.Rights.ReadOnly, Lifetime: page.Rights.lifetime(),
			})
		}
	default:
		err = problem(http.StatusBadRequest, "Press Allow or Deny.")
	}
	if err != nil {
		return v.refuseApp(v.again(err, "consent", page))
	}
	return v.redirect(to)
}
