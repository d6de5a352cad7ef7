package page

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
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

	// noticeSlot marks the place of notices in the layout. Nobody's text can hold it, as that is escaped.
	noticeSlot = "<!--notice-->"
)

// A savedAnswer is a page that answered a form.
type savedAnswer struct {
	At     time.Time
	Status int
	Header http.Header
	Page   []byte

	// EndedSession can still read it: the form itself ended that session.
	EndedSession identity.Digest
}

func (v *Visit) savedAnswers() formstore.Saved[savedAnswer] {
	return formstore.Saved[savedAnswer]{Store: v.Store, Kind: answerParam}
}

// isBrowsing is false for a program, which has no history and gets each answer directly.
func (v *Visit) isBrowsing() bool { return isBrowsing(v.Request) }

func isBrowsing(r *http.Request) bool { return strings.HasPrefix(r.Header.Get("Accept"), "text/html") }

func (v *Visit) saveAnswer(endedSession identity.Digest) (id string, err error) {
	lifetime := keptLifetime
	if v.answer.changed || v.User() == "" {
		lifetime = resultLifetime
	}
	saved := savedAnswer{v.Store.Now(), v.answer.status, v.Response.Header().Clone(), v.answer.page, endedSession}
	saved.Header.Del("Set-Cookie")
	return v.savedAnswers().Save(v.Ctx, v.User(), saved, lifetime)
}

func (v *Visit) showSavedAnswer(id string) error {
	owner, saved, err := v.savedAnswers().Load(v.Ctx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err == nil && owner != "" && saved.EndedSession != v.Session() {
		signedIn, err := v.Identify()
		if err != nil {
			return err
		}
		if !signedIn {
			return v.Redirect(WithNext("/signin", v.address))
		}
	}
	if err != nil || owner != "" && owner != v.User() && saved.EndedSession != v.Session() {
		return v.RedirectWithWarning(v.Request.URL.RequestURI(), "The answer to that form is no longer kept. Nothing was done again.")
	}
	if v.Store.Now().Sub(saved.At) > doubleClick && owner != "" {
		remark := fmt.Sprintf(`<p class="note plain" role="status">This is the answer to a form that you sent on %s. Nothing was done again.</p>`, dateTime(saved.At))
		saved.Page = bytes.Replace(saved.Page, []byte(noticeSlot), []byte(remark), 1)
	}
	maps.Copy(v.Response.Header(), saved.Header)
	v.answer = &answer{status: saved.Status, page: saved.Page}
	return nil
}
