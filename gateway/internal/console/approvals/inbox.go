package approvals

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
)

const (
	inboxLength   = 500
	decidedLength = 25
	badgeLimit    = 99

	// tickField has the id of each ticked plan.
	tickField = "plan"
)

type inboxPage struct {
	page.FormError
	rejection

	// Others are the open plans that the person may see, and can't approve.
	Waiting, Others, Ended []*approval.Plan

	// More is set if older plans wait than those listed.
	More bool

	ticked    []string
	allTicked bool
}

func (inboxPage) Template() string { return "inbox.html" }

// Ticked reports whether a plan's box starts out so.
func (i inboxPage) Ticked(id string) bool { return i.allTicked || slices.Contains(i.ticked, id) }

func (p Pages) showInbox(v *page.Visit) error { return p.renderInbox(v, http.StatusOK, "") }

func (p Pages) renderInbox(v *page.Visit, status int, refusal string) error {
	waiting, err := WaitingFor(v, p.Dispatcher, inboxLength+1)
	if err != nil {
		return err
	}
	open, err := p.Dispatcher.Plans.Open(v.Ctx, v.Principal.Caller, inboxLength)
	if err != nil {
		return err
	}
	data := inboxPage{Waiting: waiting[:min(len(waiting), inboxLength)], More: len(waiting) > inboxLength}
	data.Error, data.Rejection = refusal, v.Field("reason")
	data.ticked, data.allTicked = v.Request.PostForm[tickField], v.Request.URL.Query().Get("tick") == "all"
	data.Others = slices.DeleteFunc(open, func(plan *approval.Plan) bool {
		return slices.ContainsFunc(waiting, func(listed *approval.Plan) bool { return listed.ID == plan.ID })
	})
	if data.Ended, err = p.Dispatcher.Plans.Ended(v.Ctx, v.Principal.Caller, decidedLength); err != nil {
		return err
	}
	return v.Render(status, data)
}

// WaitingFor lists the newest plans that the person could approve.
func WaitingFor(v *page.Visit, d *dispatch.Dispatcher, limit int) ([]*approval.Plan, error) {
	return d.Plans.Awaiting(v.Ctx, v.Principal.Caller, d.FourEyes, limit)
}

// WaitingBadge counts the plans that wait for the person. It is empty if the
// store is down, as the page that says so has it too.
func WaitingBadge(v *page.Visit, d *dispatch.Dispatcher) string {
	open, err := WaitingFor(v, d, badgeLimit+1)
	switch {
	case err != nil || len(open) == 0:
		return ""
	case len(open) > badgeLimit:
		return strconv.Itoa(badgeLimit) + "+"
	default:
		return strconv.Itoa(len(open))
	}
}
