package console

import (
	"context"
	"errors"
	"html/template"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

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
		return http.StatusBadRequest, prose.Sentence(e.Reason)
	}
	if e, ok := errors.AsType[*dispatch.DecisionError](err); ok {
		return middleware.DecisionStatus(e), prose.Sentence(e.Reason)
	}
	if e, ok := errors.AsType[*middleware.RateError](err); ok {
		v.Metrics.RateLimited.Inc()
		middleware.SetRetryAfter(v.w.Header(), e.RetryAfter)
		return http.StatusTooManyRequests, prose.Sentence(e.Error())
	}
	if e, ok := errors.AsType[*identity.ThrottledError](err); ok {
		v.Metrics.AuthFailures.WithLabelValues(metrics.BadSignIn).Inc()
		middleware.SetRetryAfter(v.w.Header(), e.RetryAfter)
		return http.StatusTooManyRequests, prose.Sentence(e.Error())
	}
	switch {
	case errors.Is(err, identity.ErrSignIn):
		v.Metrics.AuthFailures.WithLabelValues(metrics.BadSignIn).Inc()
		return http.StatusUnauthorized, prose.Sentence(identity.ErrSignIn.Error())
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
