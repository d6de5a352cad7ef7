package identity_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (f *fixture) setAttributes(name string, attributes map[string]string) error {
	return f.write(func(tx *store.Tx) error { return f.SetAttributes(f.Context(), tx, identity.Operator, name, attributes) })
}

func (f *fixture) hasAttributes(name string, want map[string]string) {
	f.Helper()
	user, err := f.User(f.Context(), f.store, name)
	if err != nil || !maps.Equal(user.Attributes, want) {
		f.Fatalf("%s has %q (%v), want %q", name, user.Attributes, err, want)
	}
}

func TestAttributesAreKeptExactlyAndReachEveryCredential(t *testing.T) {
	each(t, func(f *fixture) {
		var token identity.Credential
		var secret string
		f.is(f.write(func(tx *store.Tx) (err error) {
			token, secret, err = f.CreateToken(f.Context(), tx, identity.Operator, identity.TokenRequest{User: "first", Scopes: []string{"sql.read"}, Lifetime: time.Hour})
			return err
		}), nil)
		before, err := f.store.Generation(f.Context())
		f.is(err, nil)

		want := map[string]string{"store": "2", "Store": ` a=b, 'c' "d" \ <é> 東京 `, "_lines": "one\r\ntwo\u2028"}
		given := maps.Clone(want)
		given["empty"] = ""
		f.is(f.setAttributes("FIRST", given), nil)
		f.hasAttributes("first", want)
		f.hasAttributes("second", nil)

		if after, err := f.store.Generation(f.Context()); err != nil || after == before {
			f.Errorf("the generation is still %d (%v)", after, err)
		}
		if b, err := f.Authenticate(f.Context(), identity.DigestOf(secret)); err != nil || !maps.Equal(b.OwnerAttributes, want) {
			f.Errorf("the secret proves %q (%v)", b.OwnerAttributes, err)
		}
		if b, err := f.Lookup(f.Context(), token.ID); err != nil || !maps.Equal(b.OwnerAttributes, want) {
			f.Errorf("the credential has %q (%v)", b.OwnerAttributes, err)
		}
		f.is(f.setAttributes("first", map[string]string{"region": "north"}), nil)
		f.hasAttributes("first", map[string]string{"region": "north"})
	})
}

func TestBadAttributesChangeNothing(t *testing.T) {
	many := map[string]string{}
	for i := range 101 {
		many[fmt.Sprint("a", i)] = "1"
	}
	each(t, func(f *fixture) {
		kept := map[string]string{"store": "2"}
		f.is(f.setAttributes("first", kept), nil)
		for want, attributes := range map[string]map[string]string{
			`"store id" is not the name`: {"store id": "1"},
			`"1st" is not the name`:      {"1st": ""},
			`"" is not the name`:         {"": "1"},
			"nul must be text":           {"nul": "a\x00"},
			"bytes must be text":         {"bytes": "\xff"},
			"65537 bytes together":       {"a": strings.Repeat("x", 64<<10), "b": "x"},
			"101 attributes":             many,
		} {
			err := f.setAttributes("first", attributes)
			if _, refused := errors.AsType[*identity.RefusedError](err); !refused || !strings.Contains(err.Error(), want) {
				f.Errorf("got %v, want %s", err, want)
			}
		}
		f.hasAttributes("first", kept)
	})
}

func TestOnlyOffboardingDropsAttributes(t *testing.T) {
	each(t, func(f *fixture) {
		kept := map[string]string{"store": "2"}
		f.is(f.setAttributes("first", kept), nil)
		f.is(f.write(func(tx *store.Tx) error {
			return errors.Join(
				f.SetGroups(f.Context(), tx, identity.Operator, "first", []string{"sql.read"}), f.Reset(f.Context(), tx, identity.Operator, "first", ""),
				f.Disable(f.Context(), tx, identity.Operator, "first"), f.Enable(f.Context(), tx, identity.Operator, "first"))
		}), nil)
		f.hasAttributes("first", kept)

		f.is(f.write(func(tx *store.Tx) error { return f.Offboard(f.Context(), tx, identity.Operator, "first") }), nil)
		f.hasAttributes("first", nil)
		if err := f.setAttributes("first", kept); err == nil || !strings.Contains(err.Error(), "first is offboarded") {
			f.Errorf("attributes for someone who has left: %v", err)
		}
	})
}

func TestATeamSignInOverwritesOnlyTheAttributesThatItGives(t *testing.T) {
	each(t, func(f *fixture) {
		signIn := func(attributes map[string]string) error {
			_, err := f.SignInExternally(f.Context(), identity.External{Issuer: "https://id.example.com", Subject: "1", Name: "ada", Attributes: attributes})
			return err
		}
		f.is(signIn(map[string]string{"store": "1", "region": ""}), nil)
		f.hasAttributes("ada", map[string]string{"store": "1"})
		f.is(f.setAttributes("ada", map[string]string{"store": "9", "region": "north", "desk": "4"}), nil)

		want := map[string]string{"store": "2", "desk": "4"}
		for range 2 {
			f.is(signIn(map[string]string{"store": "2", "region": ""}), nil)
			f.hasAttributes("ada", want)
		}
		var changes int
		f.is(f.store.QueryRow(f.Context(), `SELECT count(*) FROM audit WHERE event_type = 'SECURITY' AND payload LIKE '%attributes_set%'`).Scan(&changes), nil)
		if changes != 3 {
			f.Errorf("%d changes are recorded, want 3", changes)
		}
		if err := signIn(map[string]string{"store": "\x00"}); err == nil || !strings.Contains(err.Error(), "the attribute store") {
			f.Errorf("a claim that can't be kept: %v", err)
		}
		f.hasAttributes("ada", want)
	})
}
