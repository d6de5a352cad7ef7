package page

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/formstore"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// signInMemory is short, as the outcome of such a form holds a session's cookie.
	signInMemory = 2 * time.Minute

	// doubleClick is how soon a repeat must come to get the first answer without a remark.
	doubleClick = 10 * time.Second
)

// An outcome is the answer to a form that changed something.
type outcome struct {
	At      time.Time
	Cookies []string

	// Location is where it led. If it is a saved page, AnswerID is set too.
	Location, AnswerID string

	// EndedSession is set if the form signed its own sender out.
	EndedSession identity.Digest
}

// SendingKey is the same for two requests if they have the same form with the same
// values. A command takes it as its idempotency key, which holds even where the
// store fails between the change and the record of its outcome. It is a MAC, as the
// values may hold a password.
func (v *Visit) SendingKey() string {
	token, _ := v.sentToken()
	values := maps.Clone(v.Request.PostForm)
	values.Del(tokenField)
	hash := hmac.New(sha256.New, v.Store.Key("sent forms"))
	_ = json.NewEncoder(hash).Encode([]any{token.User, token.FormID, v.address, values.Encode(), v.uploads}) // a hash takes all of these
	return hex.EncodeToString(hash.Sum(nil))
}

func (v *Visit) sending(token formToken) formstore.Sending[outcome] {
	s := formstore.Sending[outcome]{Store: v.Store, Key: v.SendingKey(), FormID: token.FormID, Lifetime: tokenLifetime}
	if token.User == "" {
		s.Lifetime = signInMemory
	}
	return s
}

// runOnce runs a form, unless it repeats one that changed something.
func (v *Visit) runOnce(token formToken, run Handler) error {
	// A second click drops the first request, whose work must go on to its end.
	waiting := v.Ctx
	v.Ctx = context.WithoutCancel(v.Ctx)
	if err := v.carryFormID(token); err != nil {
		return err
	}
	sending := v.sending(token)
	earlier, err := sending.Claim(waiting)
	if err != nil {
		return err
	}
	if earlier != nil {
		return v.repeatOutcome(earlier)
	}
	err = v.answerError(run(v))
	v.Ctx = store.OnBehalfOf(v.Ctx, "") // the work is done, so its record must not be refused a turn
	if unrecorded := v.recordAnswer(sending); unrecorded != nil {
		// The person still gets the answer, which may hold the only copy of a secret.
		v.Log.Warn("the answer to a form was not saved", "route", v.echo.Path(), "error", unrecorded)
	}
	return err
}

func (v *Visit) recordAnswer(sending formstore.Sending[outcome]) (err error) {
	if v.answer == nil || !v.answer.changed {
		if err := sending.Release(v.Ctx); err != nil || v.answer == nil || !v.isWorthSaving() {
			return err
		}
		id, err := v.saveAnswer(identity.Digest{})
		if err != nil {
			return err
		}
		return v.Redirect(withParam(v.address, answerParam, id))
	}
	// Chromium drops the pages that it holds for Back when a cookie changes.
	v.SetCookie(changeCookie, rand.Text(), noticeLifetime)
	header := v.Response.Header()
	o := outcome{At: v.Store.Now(), Cookies: header.Values("Set-Cookie"), Location: header.Get("Location"), EndedSession: v.endedSession()}
	if v.answer.page != nil {
		if o.AnswerID, err = v.saveAnswer(o.EndedSession); err != nil {
			return err
		}
		o.Location = withParam(v.address, answerParam, o.AnswerID)
	}
	if err := sending.Finish(v.Ctx, o); err != nil || !v.isBrowsing() {
		return err
	}
	return v.Redirect(o.Location)
}

// endedSession is the session that sent the form, if that has ended since.
func (v *Visit) endedSession() (ended identity.Digest) {
	if v.User() != "" {
		if _, err := v.Authority.Current(v.Ctx, v.Auth); err != nil {
			return v.Auth.Secret
		}
	}
	return ended
}

func (v *Visit) repeatOutcome(o *outcome) error {
	if v.route.checkRepeat != nil {
		if err := v.route.checkRepeat(v, o.At); err != nil || v.answer != nil {
			return err
		}
	}
	for _, cookie := range o.Cookies {
		v.Response.Header().Add("Set-Cookie", cookie)
	}
	switch {
	case o.AnswerID != "" && !v.isBrowsing():
		return v.showSavedAnswer(o.AnswerID)
	case o.AnswerID == "" && v.User() != "" && v.Store.Now().Sub(o.At) > doubleClick:
		// What the first notice said may no longer be so.
		v.DeleteCookie(noticeCookie)
		return v.RedirectWithWarning(o.Location, "You already sent this form on "+dateTime(o.At)+", so nothing was done again.")
	default:
		return v.Redirect(o.Location)
	}
}

// answerSignedOut takes a form whose session has ended, perhaps through this very form.
func (v *Visit) answerSignedOut(token formToken) error {
	earlier, err := v.sending(token).Await(v.Ctx)
	switch {
	case err != nil:
		return err
	case earlier != nil && earlier.EndedSession == v.Session():
		return v.repeatOutcome(earlier)
	case earlier != nil:
		return v.RedirectWithWarning(WithNext("/signin", v.formPage()), "You already sent this form, so nothing was done again. Your sign-in has ended since.")
	}
	if token.age(v.Store.Now()) > keepableAge {
		return v.RedirectWithWarning(WithNext("/signin", v.formPage()), "Nothing was done, as you are not signed in.")
	}
	if err := v.Limiter.Take(v.Ctx, "kept forms of "+token.User, 1); err != nil {
		return err
	}
	kept, err := v.keepForm(token)
	if err != nil {
		return err
	}
	return v.RedirectWithWarning(WithNext("/signin", kept), "Your sign-in has ended. "+v.keptNotice())
}
