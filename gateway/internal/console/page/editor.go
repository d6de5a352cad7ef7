package page

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"

	"github.com/gatehouse/gatehouse/gateway/internal/console/formstore"
)

// An Editor is a page whose form is filled in.
//
// On Back, a browser fetches the page again, and puts what the person had entered
// over it. That is right only if the page is the same, and its form was not sent.
// So the address names the form and its basis, and if either is out of date the
// browser is redirected, which makes it forget what was entered.
type Editor interface {
	Data

	// Basis changes with whatever the form starts from, such as a record's version.
	Basis() string
}

const formParam = "_form"

var formAddress = regexp.MustCompile(`^([A-Z2-7]{26})\.([0-9a-f]{12})$`)

// pinEditor takes the form's id from the address, or redirects to one with a new id.
func (v *Visit) pinEditor(editor Editor) (redirected bool, err error) {
	// A kept form has its id, and always comes back the same.
	if v.Request.Method != http.MethodGet || !v.isBrowsing() || v.formID != "" {
		return false, nil
	}
	basis := fmt.Sprintf("%.6x", sha256.Sum256([]byte(editor.Basis())))
	if pinned := formAddress.FindStringSubmatch(v.takeParam(formParam)); pinned != nil && pinned[2] == basis {
		if finished, err := formstore.Finished(v.Ctx, v.Store, pinned[1]); err != nil || !finished {
			v.formID = pinned[1]
			return false, err
		}
	}
	return true, v.Redirect(withParam(v.Request.URL.RequestURI(), formParam, rand.Text()+"."+basis))
}
