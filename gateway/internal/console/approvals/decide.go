package approvals

import (
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
)

var errNoDecision = page.NewError(http.StatusBadRequest, "Press Approve or Reject.")

// rejection is the reason for one, as it was typed.
type rejection struct{ Rejection string }

// MaxReason bounds the field for it.
func (rejection) MaxReason() int { return dispatch.MaxReason }

// wantedState goes by the button that was pressed.
func wantedState(v *page.Visit) (state approval.State, known bool) {
	state, known = map[string]approval.State{"approve": approval.Approved, "reject": approval.Rejected}[v.Field("decision")]
	return state, known
}

func (p Pages) decide(v *page.Visit, id string, wanted approval.State) (dispatch.Decision, error) {
	if wanted == approval.Approved {
		return p.Dispatcher.Approve(v.Ctx, v.Auth, id)
	}
	// A browser counts a line end as one character, and sends two.
	return p.Dispatcher.Reject(v.Ctx, v.Auth, id, page.UnixLineEnds(v.Field("reason")))
}
