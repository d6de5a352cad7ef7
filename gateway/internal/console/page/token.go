package page

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/console/formstore"
)

const (
	tokenField = "csrf"
	tokenPlace = "form token"

	// An older form is shown again before it counts, as it may have been sent
	// longer ago than that is remembered.
	tokenLifetime = 24 * time.Hour
)

// A formToken is sealed into each form of a page. It backs up the check of the
// request's origin, which lets through browsers that don't say where a form came
// from. It is a person's and not a session's, so that a form outlives a sign-in.
type formToken struct {
	// User is empty on a page that needs no sign-in.
	User string `json:"u"`

	// FormID tells one filling-in of a form from the next. It lasts through
	// refusals, added lines and a new sign-in, until the form changes something.
	FormID   string `json:"f"`
	IssuedAt int64  `json:"t"`
}

// CSRFToken is the token for the forms of the page that is being made.
func (v *Visit) CSRFToken() string {
	if v.csrf == "" {
		plain, _ := json.Marshal(formToken{v.User(), cmp.Or(v.formID, rand.Text()), v.Store.Now().Unix()}) // it has only strings and a number
		v.csrf = base64.RawURLEncoding.EncodeToString(v.Store.Seal(plain, tokenPlace))
	}
	return v.csrf
}

// carryFormID makes the next page a further step of the sent form, so that all its
// steps end together. A form that has ended before starts anew.
func (v *Visit) carryFormID(token formToken) error {
	finished, err := formstore.Finished(v.Ctx, v.Store, token.FormID)
	if v.formID = token.FormID; finished {
		v.formID = rand.Text()
	}
	return err
}

// sentToken is false for a token that is missing or not ours.
func (v *Visit) sentToken() (token formToken, ok bool) {
	sealed, err := base64.RawURLEncoding.DecodeString(v.Field(tokenField))
	if err != nil {
		return token, false
	}
	plain, err := v.Store.Unseal(sealed, tokenPlace)
	return token, err == nil && json.Unmarshal(plain, &token) == nil
}

func (t formToken) age(now time.Time) time.Duration { return now.Sub(time.Unix(t.IssuedAt, 0)) }
