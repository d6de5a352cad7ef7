package vault_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/vault"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A call that waited for the open one would fail at its transaction's deadline.
func TestAnOpenWriteHoldsUpNoOtherToken(t *testing.T) {
	ctx := t.Context()
	s := storetest.Open(t, store.Config{URL: storetest.Database(t), SecretKey: strings.Repeat("5a", 32)})
	var credential identity.Credential
	err := s.Write(ctx, func(tx *store.Tx) (err error) {
		people := identity.New(s)
		if err = people.AddUser(ctx, tx, identity.Operator, "ada", []string{tool.AdminGroup}, ""); err == nil {
			credential, _, err = people.CreateToken(ctx, tx, identity.Operator, identity.TokenRequest{User: "ada", Scopes: []string{"crm.user"}, Lifetime: time.Hour})
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	open := func() *vault.Vault { return vault.New(s).Open(credential.ID, "") }
	masks := func(tx *store.Tx, value, want string) {
		t.Helper()
		quoted := strconv.Quote(value)
		got, err := open().Mask(ctx, tx, tool.Result{JSON: []byte(quoted), Personal: []tool.Span{{End: len(quoted), Field: "name"}}})
		if err != nil || string(got) != strconv.Quote(want) {
			t.Fatalf("%s: got %s, %v, want %s", value, got, err, want)
		}
	}
	masks(nil, "Known", "NAME_1")
	errUndone := errors.New("rolled back")
	err = s.Write(ctx, func(slow *store.Tx) error {
		masks(slow, "Known", "NAME_1")
		masks(slow, "Slow", "NAME_2")
		if err := s.Write(ctx, func(tx *store.Tx) error { masks(tx, "Undone", "NAME_3"); return errUndone }); !errors.Is(err, errUndone) {
			return err
		}
		return s.Write(ctx, func(tx *store.Tx) error {
			masks(tx, "Known", "NAME_1")
			masks(tx, "Quick", "NAME_3")
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	masks(nil, "Later", "NAME_4")
	if text, _, err := open().Restore(ctx, "NAME_1 NAME_2 NAME_3 NAME_4"); text != "Known Slow Quick Later" {
		t.Errorf("got %q, %v", text, err)
	}
}
