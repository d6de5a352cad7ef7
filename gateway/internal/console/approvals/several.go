package approvals

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
)

// errUnread is for a plan whose arguments are all that shows whether data leaves. The list doesn't have them.
var errUnread = page.NewError(http.StatusConflict, "A contained agent would send this out, so open it and read its arguments. It still waits.")

type resultsPage struct {
	Results []result

	// Done counts the plans that are now as Wanted.
	Done   int
	Wanted approval.State
}

func (resultsPage) Template() string { return "results.html" }

// A result has no Summary if the plan could not be read.
type result struct {
	ID, Summary string
	dispatch.Decision

	// Why is set if the decision was refused, or the plan failed.
	Why *page.Refusal

	// refusal is the HTTP status of a decision that was refused, which has no State.
	refusal int
}

// decideSeveral decides about each ticked plan by itself, so that no plan stops another.
func (p Pages) decideSeveral(v *page.Visit) error {
	// Ids sort by age.
	ids := slices.Compact(slices.Sorted(slices.Values(v.Request.PostForm[tickField])))
	wanted, known := wantedState(v)
	switch {
	case !known:
		return p.renderInbox(v, http.StatusBadRequest, errNoDecision.Error())
	case len(ids) == 0:
		return p.renderInbox(v, http.StatusBadRequest, "Tick at least one plan.")
	case len(ids) > inboxLength:
		return p.renderInbox(v, http.StatusBadRequest, fmt.Sprintf("Tick at most %d plans at a time.", inboxLength))
	}
	data := resultsPage{Wanted: wanted}
	for _, id := range ids {
		r := p.decideOne(v, id, wanted)
		if data.Results = append(data.Results, r); r.State == wanted {
			data.Done++
		}
	}
	if !slices.ContainsFunc(data.Results, func(r result) bool { return r.refusal == 0 }) {
		return v.Render(data.Results[0].refusal, data)
	}
	return v.RenderResult(data)
}

// decideOne has no error, as that would lose the links of the plans before it.
func (p Pages) decideOne(v *page.Visit, id string, wanted approval.State) result {
	r, claim := result{ID: id}, memory.Of(v.Ctx)
	before := claim.Held()
	defer func() { claim.Settle(before + len(r.Result)) }()
	plan, err := p.Dispatcher.Plans.GetFor(v.Ctx, v.Principal.Caller, id)
	claim.Settle(before) // the decision reads it again
	if err == nil {
		r.Summary = cmp.Or(plan.Summary, plan.Title)
		if wanted == approval.Approved && plan.State == approval.Waiting && plan.Egress && plan.ContainedBy != "" {
			err = errUnread
		} else {
			r.Decision, err = p.decide(v, id, wanted)
		}
	}
	if err == nil {
		if r.Error != "" {
			r.Why = &page.Refusal{Text: prose.Sentence(r.Error)}
		}
		return r
	}
	r.Decision = dispatch.Decision{}
	r.refusal, r.Why = v.ExplainAny(err, "a decision failed", "plan_id", id)
	return r
}
