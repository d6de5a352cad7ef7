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

	notDone = "You had to sign in again, so nothing was done yet. "
)

// A keptForm waits for its sender to sign in. It is shown to them, and never run:
// whoever filled it in may have found the browser left open.
type keptForm struct {
	// Page is the address that the form was on.
	Page string

	// These are empty for a route without a Refill.
	Values  url.Values
	Uploads map[string][]byte
}

func (v *Visit) keptForms() formstore.Saved[keptForm] {
	return formstore.Saved[keptForm]{Store: v.Store, Kind: keptParam}
}

// keepForm returns the address at which user finds the form again.
func (v *Visit) keepForm(user string) (string, error) {
	form := keptForm{Page: v.formPage()}
	if v.route.refill != nil {
		form.Values, form.Uploads = v.Request.PostForm, v.uploads
	}
	id, err := v.keptForms().Save(v.Ctx, user, form, keptLifetime)
	return withParam(v.address, keptParam, id), err
}

func (v *Visit) keptNotice() string {
	if v.route.refill == nil {
		return "Nothing was done yet."
	}
	return "Nothing was done yet, and what you entered is kept."
}

func showKeptForm(v *Visit) error {
	id := v.takeParam(keptParam)
	owner, form, err := v.keptForms().Load(v.Ctx, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return v.RedirectWithWarning(v.Request.URL.RequestURI(), "That form is no longer kept, and nothing was done with it.")
	case err != nil:
		return err
	case owner != v.User():
		return v.RedirectWithWarning(v.Request.URL.RequestURI(), "That form was filled in under another person's sign-in, so nothing was done with it.")
	case v.route.refill == nil:
		return v.RedirectNotDone(form.Page)
	}
	// Back may lead here after the form has been sent.
	if finished, err := formstore.Finished(v.Ctx, v.Store, id); err != nil {
		return err
	} else if finished {
		return v.Redirect(v.Request.URL.RequestURI())
	}
	v.formID, v.warning = id, notDone+"What you entered is below: check it, and send it again."
	v.Request.PostForm, v.uploads = form.Values, form.Uploads
	return v.route.refill(v)
}

// RedirectNotDone is for a Refill that finds nothing entered. It leads to the page with the form.
func (v *Visit) RedirectNotDone(to string) error {
	return v.RedirectWithWarning(to, notDone+"To go on, press the same button again.")
}
