package oauth

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// as registers an application, and returns the changes that make a request its own.
func (f *fixture) as(name, redirect string) string {
	return url.Values{"client_id": {f.registerAs(name, redirect).want(http.StatusCreated, "").ClientID}, "redirect_uri": {redirect}}.Encode()
}

func (f *fixture) connections(changes, user string) (ids []string) {
	f.Helper()
	request, err := f.authorize(changes)
	f.must(err)
	grants, err := f.Connections(f.Context(), request, user)
	f.must(err)
	for _, grant := range grants {
		ids = append(ids, grant.ID)
	}
	return ids
}

func (f *fixture) codeReplacing(changes, user string, grants ...string) string {
	f.Helper()
	request, err := f.authorize(changes)
	f.must(err)
	consent := readOnlyWeek()
	consent.User, consent.Replaces = user, grants
	redirect, err := f.Allow(f.Context(), request, consent)
	f.must(err)
	u, err := url.Parse(redirect)
	f.must(err)
	return u.Query().Get("code")
}

func TestAnAppIsKnownAgainByItsNameAndHost(t *testing.T) {
	each(t, func(f *fixture) {
		f.connect()
		native := f.as("Native", "http://127.0.0.1:1001/callback")
		f.redeem(f.code(native), native).ok()
		for _, c := range []struct {
			name, redirect string
			want           int
		}{
			{"App", callback, 1},
			{"App", "https://app.example/callback/2", 1},
			{"App", "https://other.example/callback", 0},
			{"App", "http://127.0.0.1:1001/callback", 0},
			{"Another", callback, 0},
			{"Native", "http://localhost:2002/done", 1},
		} {
			equal(f, c.name+" at "+c.redirect, len(f.connections(f.as(c.name, c.redirect), "ada")), c.want)
		}
		equal(f, "another person's connections", len(f.connections("", "bob")), 0)
		f.clock.Advance(7 * day)
		equal(f, "connections past their end", len(f.connections("", "ada")), 0)
	})
}

func TestAGrantIsReplacedOnlyOnceItsSuccessorExists(t *testing.T) {
	each(t, func(f *fixture) {
		old := f.connect()
		ids := f.connections("", "ada")
		code, twin := f.codeReplacing("", "ada", ids...), f.codeReplacing("", "ada", ids...)
		f.redeem(code, "code_verifier="+challenge).dead()
		equal(f, "the old grant works before", f.works(old.Access), true)

		next := f.redeem(code, "").ok()
		equal(f, "the old grant works after", f.works(old.Access), false)
		f.refresh(old.Refresh, "").dead()
		f.redeem(twin, "").ok()
		equal(f, "the new grant works", f.works(next.Access), true)
		equal(f, "revocations in the log", len(f.logged("grant_revoked")), 1)
	})
}

func TestOnlyThePersonsOwnGrantsToTheAppAreReplaced(t *testing.T) {
	each(t, func(f *fixture) {
		f.write(func(tx *store.Tx) error {
			return f.cfg.Identity.AddUser(f.Context(), tx, identity.Operator, "bob", []string{"sql.read"}, "")
		})
		adas, another := f.connect(), f.as("Another", callback)
		ids := append(f.connections("", "ada"), "no id")
		f.redeem(f.codeReplacing("", "bob", ids...), "").ok()
		f.redeem(f.codeReplacing(another, "ada", ids...), another).ok()
		equal(f, "ada's grant works", f.works(adas.Access), true)
	})
}
