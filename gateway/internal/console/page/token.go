package page

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"time"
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

	// FormID tells one filling-in of a form from the next.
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
