package console

import (
	"net/http"
	"strconv"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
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

func showInbox(v *visit) error {
	open, err := v.Dispatcher.Plans.Inbox(v.ctx, v.who.Caller, true, inboxLength+1)
	if err != nil {
		return err
	}
	page := inboxPage{Open: open[:min(len(open), inboxLength)], More: len(open) > inboxLength}
	if page.Ended, err = v.Dispatcher.Plans.Inbox(v.ctx, v.who.Caller, false, decidedLength); err != nil {
		return err
	}
	return v.render(http.StatusOK, "inbox", page)
}

// waitingBadge is empty if the store is down, as the page that says so has it too.
func (v *visit) waitingBadge() string {
	open, err := v.Dispatcher.Plans.Inbox(v.ctx, v.who.Caller, true, badgeLimit+1)
	switch {
	case err != nil || len(open) == 0:
		return ""
	case len(open) > badgeLimit:
		return strconv.Itoa(badgeLimit) + "+"
	default:
		return strconv.Itoa(len(open))
	}
}

// tone names the colour of a state in console.css.
func tone(state approval.State) string {
	switch state {
	case approval.Approved:
		return "good"
	case approval.Rejected, approval.Failed:
		return "bad"
	case approval.Running, approval.Unknown:
		return "warn"
	default:
		return ""
	}
}
