// Package middleware holds the checks that HTTP requests pass before they
// reach a transport, in this order: origin, bearer, rate limit, memory, body limit.
// It also turns every error into its HTTP answer, in one place.
package middleware

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/audit"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/metrics"
	"github.com/gatehouse/gatehouse/gateway/internal/session"
	"github.com/gatehouse/gatehouse/gateway/internal/site"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// A Guard makes the middleware of one gateway.
type Guard struct {
	Site      site.Site
	Authority *access.Authority
	Limiter   *Limiter
	Audit     *audit.Writer
	Metrics   *metrics.Metrics
	Log       *slog.Logger

	// StrangersMemory is for requests without a credential.
	Memory, StrangersMemory *memory.Budget
}

// statusClientGone is nginx's status for a request that nobody waits for.
const statusClientGone = 499

// HandleError is the echo.HTTPErrorHandler.
func (g *Guard) HandleError(err error, c echo.Context) {
	if c.Response().Committed {
		return
	}
	status, message := g.explain(err, c)
	var body any = map[string]string{"error": message}
	if c.Path() == "/mcp" {
		body = map[string]any{"jsonrpc": "2.0", "id": nil, "error": map[string]any{"code": -32000, "message": message}}
	}
	_ = c.JSON(status, body) // it fails only if the client is gone
}

func (g *Guard) explain(err error, c echo.Context) (status int, message string) {
	header := c.Response().Header()
	if e, ok := errors.AsType[*echo.HTTPError](err); ok {
		return e.Code, fmt.Sprint(e.Message)
	}
	if e, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("the request body is over the limit of %d bytes (%d MiB)", e.Limit, e.Limit>>20)
	}
	if e, ok := errors.AsType[*memory.Refusal](err); ok {
		return RefusalStatus(header, e), e.Error()
	}
	if e, ok := errors.AsType[*RateError](err); ok {
		g.Metrics.RateLimited.Inc()
		SetRetryAfter(header, e.RetryAfter)
		return http.StatusTooManyRequests, e.Error()
	}
	if e, ok := errors.AsType[*identity.ThrottledError](err); ok {
		g.Metrics.AuthFailures.WithLabelValues(metrics.BadSignIn).Inc()
		SetRetryAfter(header, e.RetryAfter)
		return http.StatusTooManyRequests, e.Error()
	}
	if e, ok := errors.AsType[*identity.RefusedError](err); ok {
		return http.StatusBadRequest, e.Reason
	}
	if e, ok := errors.AsType[*dispatch.DecisionError](err); ok {
		return DecisionStatus(e), e.Reason
	}
	switch {
	case errors.Is(err, approval.ErrNoPlan):
		return http.StatusNotFound, approval.ErrNoPlan.Error()
	case errors.Is(err, journal.ErrNoWrite):
		return http.StatusNotFound, journal.ErrNoWrite.Error()
	case errors.Is(err, dispatch.ErrUndoUncertain):
		return http.StatusBadGateway, dispatch.ErrUndoUncertain.Error()
	case errors.Is(err, identity.ErrSignIn):
		g.Metrics.AuthFailures.WithLabelValues(metrics.BadSignIn).Inc()
		return http.StatusUnauthorized, identity.ErrSignIn.Error()
	case errors.Is(err, identity.ErrUnauthenticated):
		g.Metrics.AuthFailures.WithLabelValues(metrics.BadToken).Inc()
		return http.StatusUnauthorized, g.challenge(c)
	case errors.Is(err, session.ErrUnknown):
		return http.StatusNotFound, session.ErrUnknown.Error()
	case errors.Is(err, context.Canceled):
		return statusClientGone, "the request was cancelled"
	case errors.Is(err, store.ErrUncertain):
		g.Log.Warn("the outcome of a request is unknown", "route", c.Path(), "error", err)
		g.Audit.Doubt()
		return http.StatusBadGateway, "the gateway's store failed while it committed, so the change may have been applied: look before you repeat it"
	case errors.Is(err, store.ErrBusy):
		SetRetryAfter(header, 2*time.Second)
		return http.StatusServiceUnavailable, store.ErrBusy.Error()
	case errors.Is(err, store.ErrUnavailable):
		g.Log.Warn("a request was refused", "route", c.Path(), "error", err)
		g.Audit.Doubt()
		SetRetryAfter(header, 2*time.Second)
		return http.StatusServiceUnavailable, "the gateway's store is unavailable: try again shortly"
	default:
		g.Log.Error("a request failed", "route", c.Path(), "error", err)
		return http.StatusInternalServerError, "the request failed inside the gateway: its log has the cause"
	}
}

// DecisionStatus is the HTTP status of a refused decision.
func DecisionStatus(e *dispatch.DecisionError) int {
	switch e.Obstacle {
	case dispatch.Forbidden:
		return http.StatusForbidden
	case dispatch.Invalid:
		return http.StatusBadRequest
	case dispatch.Unreached:
		return http.StatusServiceUnavailable
	default:
		return http.StatusConflict
	}
}

// SetRetryAfter rounds up to whole seconds.
func SetRetryAfter(header http.Header, d time.Duration) {
	header.Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(d.Seconds())))))
}
