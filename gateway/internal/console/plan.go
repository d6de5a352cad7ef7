package console

import (
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
)

type planPage struct {
	formError
	*approval.Plan

	// These only choose what to offer. The dispatcher decides.
	MayReject, MayApprove bool

	// Rejection is the reason as it was typed.
	Rejection string

	// Link is a secret, which only the answer to the approval has.
	Link string
}

// MaxReason bounds the field for a rejection's reason.
func (planPage) MaxReason() int { return dispatch.MaxReason }

func (v *visit) planPage() (*planPage, error) {
	plan, err := v.Dispatcher.Plans.Show(v.ctx, v.who.Caller, v.r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	page := &planPage{Plan: plan, MayReject: plan.DecidableBy(v.who.Caller), Rejection: v.field("reason")}
	page.MayApprove = page.MayReject && (!v.Dispatcher.FourEyes || plan.User != v.user())
	return page, nil
}

func showPlan(v *visit) error {
	page, err := v.planPage()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "plan", page)
}

func decidePlan(v *visit) error {
	var decision dispatch.Decision
	var refusal error
	switch id := v.r.PathValue("id"); v.field("decision") {
	case "approve":
		decision, refusal = v.Dispatcher.Approve(v.ctx, v.ticket, id)
	case "reject":
		// A browser counts a line end as one character, and sends two.
		decision, refusal = v.Dispatcher.Reject(v.ctx, v.ticket, id, strings.ReplaceAll(v.field("reason"), "\r\n", "\n"))
	default:
		refusal = problem(http.StatusBadRequest, "Press Approve or Reject.")
	}
	if refusal == nil && decision.Link == "" {
		return v.redirect("/approvals/" + decision.PlanID)
	}
	page, err := v.planPage()
	if err != nil {
		return err
	}
	if refusal != nil {
		return v.again(refusal, "plan", page)
	}
	page.Link = decision.Link
	return v.render(http.StatusOK, "plan", page)
}

func obstacleStatus(o dispatch.Obstacle) int {
	switch o {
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
