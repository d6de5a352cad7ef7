package approvals

import (
	"net/http"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/effectview"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
)

type planPage struct {
	*approval.Plan
	rejection
	View    effectview.View
	Refusal *page.Refusal

	// These only choose what to offer. The dispatcher decides.
	MayReject, MayApprove bool

	// UndoneBy is the person who has taken the write back, if any has.
	UndoneBy string

	// Link is a secret, which only the answer to the approval has.
	Link string
}

func (planPage) Template() string { return "plan.html" }

// CaveatTexts stand above the buttons.
func (p planPage) CaveatTexts() []caveat { return caveatsOf(p.Caveats) }

// AllClear reports whether they say only that the plan can be undone.
func (p planPage) AllClear() bool {
	return p.CanBeUndone() && !p.Egress && !p.Unchecked && p.Warning == "" && p.UndoNote == ""
}

// WhyHeld leaves out containment, which has a box of its own.
func (p planPage) WhyHeld() string {
	return strings.TrimSpace(strings.TrimPrefix(p.Held, dispatch.WhyContained(p.Brief)))
}

func (p Pages) loadPlanPage(v *page.Visit) (*planPage, error) {
	plan, err := p.Dispatcher.Plans.Show(v.Ctx, v.Principal.Caller, v.Request.PathValue("id"))
	if err != nil {
		return nil, err
	}
	data := &planPage{Plan: plan, MayReject: plan.DecidableBy(v.Principal.Caller), rejection: rejection{v.Field("reason")}}
	data.MayApprove = data.MayReject && (!p.Dispatcher.FourEyes || plan.User != v.User())
	if plan.State == approval.Approved {
		if write, err := p.Dispatcher.Journal.Find(v.Ctx, plan.ID); err == nil && write.State == journal.Undone {
			data.UndoneBy = write.UndoneBy
		}
	}
	data.View, err = p.viewEffect(v, plan)
	if plan.State == approval.Waiting {
		data.View.Warning = "" // it stands by the buttons
	}
	return data, err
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
	if v.Field("decision") == "trial" {
		return p.startTrial(v, data.ID)
	}
	wanted, known := wantedState(v)
	if !known {
		return p.refuseDecision(v, errNoDecision)
	}
	decision, err := p.decide(v, data.ID, wanted)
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

func (p Pages) startTrial(v *page.Visit, id string) error {
	if err := p.Dispatcher.StartTrial(v.Ctx, v.Auth, id); err != nil {
		return p.refuseDecision(v, err)
	}
	return v.RedirectWithNotice("/approvals/"+id, "The trial ran, and was rolled back. The plan still waits for your decision.")
}

// refuseDecision shows the refusal above the plan as it is now.
func (p Pages) refuseDecision(v *page.Visit, refusal error) error {
	status, explained := v.ExplainInParts(refusal)
	data, err := p.loadPlanPage(v)
	if status == 0 || err != nil {
		return refusal
	}
	data.Refusal = explained
	return v.Render(status, data)
}
