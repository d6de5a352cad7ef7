package rest

import (
	"bytes"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	maxPlansListed = 1000

	// briefBytes is what a listed plan takes, as a value and as JSON.
	briefBytes = 4 << 10
)

// Approve serves POST /api/approve/:id. Only a plan that ran gives 200.
func (a *API) Approve(c echo.Context, in middleware.Admitted) error {
	decision, err := a.Dispatcher.Approve(c.Request().Context(), in.Auth, c.Param("id"))
	switch {
	case err != nil:
		return err
	case decision.State == approval.Approved:
		return c.JSON(http.StatusOK, decision)
	case decision.State == approval.Unknown:
		return c.JSON(http.StatusBadGateway, decision)
	default:
		return c.JSON(http.StatusConflict, decision)
	}
}

// Reject serves POST /api/reject/:id.
func (a *API) Reject(c echo.Context, in middleware.Admitted) error {
	var req struct {
		Reason string `json:"reason"`
	}
	body, err := middleware.ReadBody(c)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(body)) > 0 && json.Unmarshal(body, &req) != nil {
		return badRequest(`the body must be JSON of the form {"reason":"…"}`)
	}
	decision, err := a.Dispatcher.Reject(c.Request().Context(), in.Auth, c.Param("id"), req.Reason)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, decision)
}

// Plans serves GET /api/plans: those that wait.
func (a *API) Plans(c echo.Context, in middleware.Admitted) error {
	person, err := a.person(c, in)
	if err != nil {
		return err
	}
	var plans []*approval.Plan
	ctx := c.Request().Context()
	err = tool.MemoryOf(ctx).Gather(ctx, func(grow func(int) bool) error {
		open, err := a.Dispatcher.Plans.Open(ctx, person, maxPlansListed)
		if grow(len(open) * briefBytes) {
			plans = open
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string][]*approval.Plan{"plans": plans})
}

// Plan serves GET /api/plans/:id.
func (a *API) Plan(c echo.Context, in middleware.Admitted) error {
	person, err := a.person(c, in)
	if err != nil {
		return err
	}
	plan, err := a.Dispatcher.Plans.Show(c.Request().Context(), person, c.Param("id"))
	if err != nil {
		return err
	}
	// A plan of an earlier format doesn't know whether it is undoable.
	type effect struct {
		*tool.Effect
		Undoable *bool `json:"undoable,omitempty"`
	}
	return c.JSON(http.StatusOK, struct {
		*approval.Plan
		Effect effect `json:"effect"`
	}{plan, effect{plan.Effect, plan.Undoable}})
}

// Trial serves POST /api/plans/:id/trial.
func (a *API) Trial(c echo.Context, in middleware.Admitted) error {
	if err := a.Dispatcher.StartTrial(c.Request().Context(), in.Auth, c.Param("id")); err != nil {
		return err
	}
	return a.Plan(c, in)
}

func (a *API) person(c echo.Context, in middleware.Admitted) (tool.Caller, error) {
	p, err := a.Dispatcher.Authority.Current(c.Request().Context(), in.Auth)
	if err == nil && p.Caller.IsAgent() {
		err = &dispatch.DecisionError{Obstacle: dispatch.Forbidden, Reason: "this route is for people: an agent calls plan__get"}
	}
	return p.Caller, err
}
