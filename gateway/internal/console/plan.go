package console

import (
	"net/http"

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
	page, err := v.planPage()
	if err != nil {
		return err
	}
	var decision dispatch.Decision
	switch v.field("decision") {
	case "approve":
		decision, err = v.Dispatcher.Approve(v.ctx, v.auth, page.ID)
	case "reject":
		// A browser counts a line end as one character, and sends two.
		decision, err = v.Dispatcher.Reject(v.ctx, v.auth, page.ID, unixLines(page.Rejection))
	default:
		err = problem(http.StatusBadRequest, "Press Approve or Reject.")
	}
	switch {
	case err != nil:
		return v.refuseDecision(err)
	case decision.Link == "":
		return v.redirect("/approvals/" + page.ID)
	}
	// The plan is not read again, as a failure to do so would lose the link.
	page.State, page.DecidedBy, page.Link = decision.State, v.user(), decision.Link
	return v.render(http.StatusOK, "plan", page)
}

// refuseDecision shows the refusal above the plan as it is now.
func (v *visit) refuseDecision(refusal error) error {
	status, text := v.explain(refusal)
	page, err := v.planPage()
	if status == 0 || err != nil {
		return refusal
	}
	page.Error = text
	return v.render(status, "plan", page)
}
