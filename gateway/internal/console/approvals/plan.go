package approvals

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/effectview"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/effectrows"
)

type planPage struct {
	page.FormError
	*approval.Plan
	View effectview.View

	// These only choose what to offer. The dispatcher decides.
	MayReject, MayApprove bool

	// Rejection is the reason as it was typed.
	Rejection string

	// Link is a secret, which only the answer to the approval has.
	Link string
}

func (planPage) Template() string { return "plan.html" }

// MaxReason bounds the field for a rejection's reason.
func (planPage) MaxReason() int { return dispatch.MaxReason }

func (p Pages) loadPlanPage(v *page.Visit) (*planPage, error) {
	plan, err := p.Dispatcher.Plans.Show(v.Ctx, v.Principal.Caller, v.Request.PathValue("id"))
	if err != nil {
		return nil, err
	}
	data := &planPage{Plan: plan, MayReject: plan.DecidableBy(v.Principal.Caller), Rejection: v.Field("reason")}
	data.View = effectview.New(plan.Effect, effectrows.Page{}, effectview.Links{})
	data.MayApprove = data.MayReject && (!p.Dispatcher.FourEyes || plan.User != v.User())
	return data, nil
}

func (p Pages) showPlan(v *page.Visit) error {
	data, err := p.loadPlanPage(v)
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

func (p Pages) decidePlan(v *page.Visit) error {
	data, err := p.loadPlanPage(v)
	if err != nil {
		return err
	}
	var decision dispatch.Decision
	switch v.Field("decision") {
	case "approve":
		decision, err = p.Dispatcher.Approve(v.Ctx, v.Auth, data.ID)
	case "reject":
		// A browser counts a line end as one character, and sends two.
		decision, err = p.Dispatcher.Reject(v.Ctx, v.Auth, data.ID, page.UnixLineEnds(data.Rejection))
	default:
		err = page.NewError(http.StatusBadRequest, "Press Approve or Reject.")
	}
	switch {
	case err != nil:
		return p.refuseDecision(v, err)
	case decision.Link == "":
		return v.Redirect("/approvals/" + data.ID)
	}
	// The plan is not read again, as a failure to do so would lose the link.
	data.State, data.DecidedBy, data.Link = decision.State, v.User(), decision.Link
	return v.RenderResult(data)
}

// refuseDecision shows the refusal above the plan as it is now.
func (p Pages) refuseDecision(v *page.Visit, refusal error) error {
	status, text := v.Explain(refusal)
	data, err := p.loadPlanPage(v)
	if status == 0 || err != nil {
		return refusal
	}
	data.Error = text
	return v.Render(status, data)
}
