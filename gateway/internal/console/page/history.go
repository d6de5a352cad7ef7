package page

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/formstore"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// answerParam names a saved answer, in the address of the form that it answered.
	answerParam = "_answer"

	// A result may show a secret, so it lasts no longer than the right to make another.
	resultLifetime = maxSignInAge

	// maxStrangersPage is ample for a refused sign-in.
	maxStrangersPage = 32 << 10

	// noticeSlot marks the place of notices in the layout. Nobody's text can hold it, as that is escaped.
	noticeSlot = "<!--notice-->"
)

// A savedAnswer is a page that answered a form.
type savedAnswer struct {
	At     time.Time
	Status int
	Header http.Header
	Page   []byte

	// FormID is empty in a result.
	FormID string

	// User is empty before a sign-in. Groups are those that they held.
	User              string
	Groups            []string
	NeedsRecentSignIn bool

	// EndedSession can still read it: the form itself ended that session.
	EndedSession identity.Digest
}

func (v *Visit) savedAnswers() formstore.Saved[savedAnswer] {
	return formstore.Saved[savedAnswer]{Store: v.Store, Kind: answerParam}
}

// isBrowsing is false for a program, which has no history and gets each answer directly.
func (v *Visit) isBrowsing() bool { return isBrowsing(v.Request) }

func isBrowsing(r *http.Request) bool { return strings.HasPrefix(r.Header.Get("Accept"), "text/html") }

// isWorthSaving is for an answer that changed nothing.
func (v *Visit) isWorthSaving() bool {
	return v.answer.page != nil && v.isBrowsing() && (v.User() != "" || len(v.answer.page) <= maxStrangersPage)
}

func (v *Visit) saveAnswer(endedSession identity.Digest) (id string, err error) {
	saved := savedAnswer{
		At: v.Store.Now(), Status: v.answer.status, Header: v.Response.Header().Clone(), Page: v.answer.page,
		FormID: v.formID, User: v.User(), Groups: v.Principal.Caller.Groups, EndedSession: endedSession,
	}
	saved.Header.Del("Set-Cookie")
	switch {
	case saved.User == "":
		return v.savedAnswers().Save(v.Ctx, "address "+v.ClientAddress(), saved, resultLifetime)
	case v.answer.changed:
		return v.savedAnswers().Save(v.Ctx, "results of "+saved.User, saved, resultLifetime)
	default:
		saved.NeedsRecentSignIn = v.neededRecentSignIn
		return v.savedAnswers().Save(v.Ctx, "pages of "+saved.User, saved, keptLifetime)
	}
}

func (v *Visit) showSavedAnswer(id string) error {
	saved, err := v.savedAnswers().Load(v.Ctx, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return redirectFromLostAnswer(v)
	case err != nil:
		return err
	case saved.User == "", saved.EndedSession == v.Session():
		return saved.show(v)
	case v.User() != "": // a program's repeat, which has passed SignedIn
		return saved.showToSender(v)
	default:
		return SignedIn(saved.showToSender)(v)
	}
}

func redirectFromLostAnswer(v *Visit) error {
	return v.RedirectWithWarning(v.Request.URL.RequestURI(), "The answer to that form is no longer kept. Nothing was done again.")
}

// showToSender asks for all that the form itself needed.
func (saved savedAnswer) showToSender(v *Visit) error {
	lost := func(group string) bool { return !v.Principal.Caller.Holds(group) }
	switch {
	case saved.User != v.User(), slices.ContainsFunc(saved.Groups, lost):
		return redirectFromLostAnswer(v)
	case saved.NeedsRecentSignIn:
		return RecentSignIn(saved.show)(v)
	default:
		return saved.show(v)
	}
}

// leaveFinishedForm is for an earlier step of a form, to which Back may lead after the
// last. It would say that nothing was saved, and could save the same again.
func (v *Visit) leaveFinishedForm(formID string) (left bool, err error) {
	if left, err = formstore.Finished(v.Ctx, v.Store, formID); err != nil || !left {
		return false, err
	}
	return true, v.Redirect(v.Request.URL.RequestURI())
}

func (saved savedAnswer) show(v *Visit) error {
	if left, err := v.leaveFinishedForm(saved.FormID); left || err != nil {
		return err
	}
	if v.Store.Now().Sub(saved.At) > doubleClick && saved.User != "" {
		remark := fmt.Sprintf(`<p class="note plain" role="status">This is the answer to a form that you sent on %s. Nothing was done again.</p>`, dateTime(saved.At))
		saved.Page = bytes.Replace(saved.Page, []byte(noticeSlot), []byte(remark), 1)
	}
	maps.Copy(v.Response.Header(), saved.Header)
	v.answer = &answer{status: saved.Status, page: saved.Page}
	return nil
}
