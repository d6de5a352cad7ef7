package page

import (
	"errors"
	"net/url"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/formstore"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// keptParam names a kept form, in the address that it was sent to.
	keptParam = "_kept"

	keptLifetime = 12 * time.Hour

	// keepableAge ends the use of an old token by someone who is not signed in.
	keepableAge = 14 * 24 * time.Hour

	hadToSignIn = "You had to sign in again, so nothing was done yet. "
	pressAgain  = "To go on, press the same button again."
	wasTooOld   = "This form had been open for over a day, so nothing was done yet. If you have sent it before, look first. "
)

// A keptForm waits for its sender to sign in. It is shown to them, and never run:
// whoever filled it in may have found the browser left open.
type keptForm struct {
	User, FormID string

	// Why says why it did not run.
	Why string

	// Page is the address that the form was on.
	Page string

	// These are empty for a route without a Refill.
	Values  url.Values
	Uploads map[string][]byte
}

func (v *Visit) keptForms() formstore.Saved[keptForm] {
	return formstore.Saved[keptForm]{Store: v.Store, Kind: keptParam}
}

// keepForm returns the address at which its sender finds the form again.
func (v *Visit) keepForm(token formToken) (string, error) {
	if err := v.carryFormID(token); err != nil {
		return "", err
	}
	form := keptForm{User: token.User, FormID: v.formID, Why: hadToSignIn, Page: v.formPage()}
	if token.age(v.Store.Now()) >= tokenLifetime {
		form.Why = wasTooOld
	}
	if v.route.refill != nil {
		form.Values, form.Uploads = v.Request.PostForm, v.uploads
	}
	id, err := v.keptForms().Save(v.Ctx, token.User, form, keptLifetime)
	return withParam(v.address, keptParam, id), err
}

func (v *Visit) keptNotice() string {
	if v.route.refill == nil {
		return "Nothing was done yet."
	}
	return "Nothing was done yet, and what you entered is kept."
}

func showKeptForm(v *Visit) error {
	form, err := v.keptForms().Load(v.Ctx, v.takeParam(keptParam))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return v.RedirectWithWarning(v.Request.URL.RequestURI(), "That form is no longer kept, and nothing was done with it.")
	case err != nil:
		return err
	case form.User != v.User():
		return v.RedirectWithWarning(v.Request.URL.RequestURI(), "That form was filled in under another person's sign-in, so nothing was done with it.")
	case v.route.refill == nil:
		return v.RedirectWithWarning(form.Page, form.Why+pressAgain)
	}
	if left, err := v.leaveFinishedForm(form.FormID); left || err != nil {
		return err
	}
	v.formID, v.warning = form.FormID, form.Why+"What you entered is below: check it, and send it again."
	v.Request.PostForm, v.uploads = form.Values, form.Uploads
	return v.route.refill(v)
}

// RedirectNotDone is for a Refill that finds nothing entered. It leads to the page with the form.
func (v *Visit) RedirectNotDone(to string) error {
	return v.RedirectWithWarning(to, hadToSignIn+pressAgain)
}
