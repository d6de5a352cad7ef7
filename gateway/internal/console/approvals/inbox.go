package approvals

import (
	"net/http"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
)

const (
	inboxLength   = 500
	decidedLength = 25
	badgeLimit    = 99
)

type inboxPage struct {
	Open, Ended []*approval.Plan

	// More is set if older plans wait than those listed.
	More bool
}

func (inboxPage) Template() string { return "inbox.html" }

func (p Pages) showInbox(v *page.Visit) error {
	open, err := p.Dispatcher.Plans.Inbox(v.Ctx, v.Principal.Caller, true, inboxLength+1)
	if err != nil {
		return err
	}
	data := inboxPage{Open: open[:min(len(open), inboxLength)], More: len(open) > inboxLength}
	if data.Ended, err = p.Dispatcher.Plans.Inbox(v.Ctx, v.Principal.Caller, false, decidedLength); err != nil {
		return err
	}
	return v.Render(http.StatusOK, data)
}

// WaitingBadge counts the plans that wait for the person. It is empty if the
// store is down, as the page that says so has it too.
func WaitingBadge(v *page.Visit, d *dispatch.Dispatcher) string {
	open, err := d.Plans.Inbox(v.Ctx, v.Principal.Caller, true, badgeLimit+1)
	switch {
	case err != nil || len(open) == 0:
		return ""
	case len(open) > badgeLimit:
		return strconv.Itoa(badgeLimit) + "+"
	default:
		return strconv.Itoa(len(open))
	}
}
