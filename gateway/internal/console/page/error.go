package page

import (
	"context"
	"errors"
	"html/template"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/formstore"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

const faultText = "Something failed inside the gateway. Its log has the cause."

// A userError is a refusal in words for the person who meets it.
type userError struct {
	status int
	text   string
}

func (e *userError) Error() string { return e.text }

// NewError returns an error whose text is shown, on a page with that status.
func NewError(status int, text string) error { return &userError{status, text} }

// An ErrorPage can be rendered on any route.
type ErrorPage struct {
	Title, Text string

	// Back is an app's checked return address, on BackHost.
	Back     template.URL
	BackHost string
}

// Template implements Data.
func (ErrorPage) Template() string { return "error.html" }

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

// Explain words an error for a page. The status is 0 for a fault.
func (v *Visit) Explain(err error) (status int, text string) {
	if e, ok := errors.AsType[*userError](err); ok {
		return e.status, e.text
	}
	if e, ok := errors.AsType[*identity.RefusedError](err); ok {
		return http.StatusBadRequest, prose.Sentence(e.Reason)
	}
	if e, ok := errors.AsType[*dispatch.DecisionError](err); ok {
		return middleware.DecisionStatus(e), prose.Sentence(e.Reason)
	}
	if e, ok := errors.AsType[*memory.Refusal](err); ok {
		return middleware.RefusalStatus(v.Response.Header(), e), prose.Sentence(e.Error())
	}
	if e, ok := errors.AsType[*middleware.RateError](err); ok {
		v.Metrics.RateLimited.Inc()
		middleware.SetRetryAfter(v.Response.Header(), e.RetryAfter)
		return http.StatusTooManyRequests, prose.Sentence(e.Error())
	}
	if e, ok := errors.AsType[*identity.ThrottledError](err); ok {
		v.Metrics.AuthFailures.WithLabelValues(metrics.BadSignIn).Inc()
		middleware.SetRetryAfter(v.Response.Header(), e.RetryAfter)
		return http.StatusTooManyRequests, prose.Sentence(e.Error())
	}
	switch {
	case errors.Is(err, identity.ErrSignIn):
		v.Metrics.AuthFailures.WithLabelValues(metrics.BadSignIn).Inc()
		return http.StatusUnauthorized, prose.Sentence(identity.ErrSignIn.Error())
	case errors.Is(err, approval.ErrNoPlan):
		return http.StatusNotFound, "There is no such plan, or you hold no group that may decide about it."
	case errors.Is(err, dispatch.ErrUndoUncertain):
		return http.StatusBadGateway, prose.Sentence(dispatch.ErrUndoUncertain.Error())
	case errors.Is(err, identity.ErrUnauthenticated):
		return http.StatusUnauthorized, "You were signed out. Sign in again."
	case errors.Is(err, formstore.ErrNoOutcome):
		return http.StatusConflict, "This form was sent before, and it is not known whether that worked. Look before you send it again."
	case errors.Is(err, store.ErrUncertain):
		return http.StatusBadGateway, "The gateway's store failed while it saved this, so the change may have been applied. Look before you repeat it."
	case errors.Is(err, store.ErrBusy):
		return http.StatusServiceUnavailable, "Your other requests are keeping the gateway's store busy. Try again when they have ended."
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable, "The gateway's store is unavailable. Try again shortly."
	default:
		return 0, ""
	}
}
