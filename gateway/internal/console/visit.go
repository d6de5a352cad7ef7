package console

import (
	"context"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"

// A visit is one request for a page.
type visit struct {
	*console
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context

	// These are set behind signedIn.
	ticket access.Ticket
	who    access.Principal
}

type handler func(*visit) error

func (c *console) serve(h handler) echo.HandlerFunc {
	return func(e echo.Context) error {
		v := &visit{console: c, w: e.Response(), r: e.Request(), ctx: e.Request().Context()}
		for _, name := range e.ParamNames() {
			v.r.SetPathValue(name, e.Param(name))
		}
		header := v.w.Header()
		header.Set("Content-Security-Policy", contentPolicy+"; form-action 'self'")
		header.Set("X-Frame-Options", "DENY")
		// With no-referrer, browsers would send "Origin: null" on our own forms.
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if v.secure() {
			header.Set("Strict-Transport-Security", "max-age=31536000")
		}

		err := v.readForm()
		if err == nil {
			err = h(v)
		}
		if err == nil || e.Response().Committed {
			return err
		}
		status, text := v.explain(err)
		if status == 0 {
			v.Log.Error("a page failed", "route", e.Path(), "error", err)
			status, text = http.StatusInternalServerError, "Something failed inside the gateway. Its log has the cause."
		}
		if strings.HasSuffix(e.Path(), "/options") {
			return e.JSON(status, map[string]string{"error": text})
		}
		return v.render(status, "error", errorPage{Title: errorTitle(status), Text: text})
	}
}

func (v *visit) readForm() error {
	if v.crossOrigin.Check(v.r) != nil {
		v.Metrics.AuthFailures.WithLabelValues(metrics.BadOrigin).Inc()
		return problem(http.StatusForbidden, "This form was sent from another site, so nothing was done.")
	}
	err := v.r.ParseForm()
	if err == nil && strings.HasPrefix(v.r.Header.Get("Content-Type"), "multipart/form-data") {
		err = v.r.ParseMultipartForm(middleware.MaxBody) // so no upload reaches the disk
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem(http.StatusRequestEntityTooLarge, "What you sent is over the limit of 1 MiB, so nothing was done. "+
			"Go back and send less at a time. The operator can load a larger CSV file with `gatehouse import`.")
	}
	if err != nil && v.r.Method == http.MethodPost {
		return problem(http.StatusBadRequest, "The form could not be read.")
	}
	return nil
}

func (v *visit) field(name string) string { return v.r.PostForm.Get(name) }
func (v *visit) base() string             { return v.Site.BaseURL(v.r) }
func (v *visit) secure() bool             { return strings.HasPrefix(v.base(), "https:") }
func (v *visit) address() string          { return v.Site.ClientAddress(v.r) }
func (v *visit) user() string             { return v.who.Caller.User }

func (v *visit) write(change func(*store.Tx) error) error { return v.Store.Write(v.ctx, change) }

// redirect always uses 303, so that no browser sends a form on to the target.
func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// done redirects, and shows a notice on the next page.
func (v *visit) done(to, notice string) error {
	v.setCookie(noticeCookie, notice, noticeLifetime)
	return v.redirect(to)
}

// localPath returns path if it stays on this site, and the home page if not.
// Browsers read a backslash as a slash, and skip tabs and line ends.
func localPath(path string) string {
	u, err := url.Parse(path)
	if err != nil || u.Scheme != "" || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) {
		return "/"
	}
	return path
}

// A pageError is a refusal in words for the person who meets it.
type pageError struct {
	status int
	text   string
}

func (e *pageError) Error() string { return e.text }

func problem(status int, text string) error { return &pageError{status, text} }

type errorPage struct {
	Title, Text string

	// Back is an app's checked return address, on BackHost.
	Back     template.URL
	BackHost string
}

func errorTitle(status int) string {
	switch {
	case status == http.StatusNotFound:
		return "There is nothing here"
	case status >= http.StatusInternalServerError:
		return "Gatehouse can't do that right now"
	default:
		return "That didn't work"
	}
}

// explain words an error for a page. The status is 0 for a fault.
func (v *visit) explain(err error) (status int, text string) {
	if e, ok := errors.AsType[*pageError](err); ok {
		return e.status, e.text
	}
	if e, ok := errors.AsType[*identity.RefusedError](err); ok {
		return http.StatusBadRequest, sentence(e.Reason)
	}
	if e, ok := errors.AsType[*dispatch.DecisionError](err); ok {
		return obstacleStatus(e.Obstacle), sentence(e.Reason)
	}
	if e, ok := errors.AsType[*middleware.RateError](err); ok {
		v.Metrics.RateLimited.Inc()
		middleware.SetRetryAfter(v.w.Header(), e.RetryAfter)
		return http.StatusTooManyRequests, sentence(e.Error())
	}
	if e, ok := errors.AsType[*identity.ThrottledError](err); ok {
		v.Metrics.AuthFailures.WithLabelValues(metrics.BadSignIn).Inc()
		middleware.SetRetryAfter(v.w.Header(), e.RetryAfter)
		return http.StatusTooManyRequests, sentence(e.Error())
	}
	switch {
	case errors.Is(err, identity.ErrSignIn):
		v.Metrics.AuthFailures.WithLabelValues(metrics.BadSignIn).Inc()
		return http.StatusUnauthorized, sentence(identity.ErrSignIn.Error())
	case errors.Is(err, approval.ErrNoPlan):
		return http.StatusNotFound, "There is no such plan, or you hold no group that may decide about it."
	case errors.Is(err, identity.ErrUnauthenticated):
		return http.StatusUnauthorized, "You were signed out. Sign in again."
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable, "The gateway's store is unavailable. Try again shortly."
	default:
		return 0, ""
	}
}

// A form is a page that can be shown again with what was wrong.
type form interface{ setError(string) }

type formError struct{ Error string }

func (f *formError) setError(text string) { f.Error = text }

// again shows a form once more, as it was filled in, if err is the sender's to
// fix. It returns any other error.
func (v *visit) again(err error, name string, page form) error {
	status, text := v.explain(err)
	if status == 0 || status >= http.StatusInternalServerError {
		return err
	}
	page.setError(text)
	return v.render(status, name, page)
}
