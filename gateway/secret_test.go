package gateway_test

import (
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func TestASecretTableContainsWithAMarkOfItsOwn(t *testing.T) {
	eachLibrary(t, func(l *library) {
		const secret, untrusted = `{"secret":"public.pay"}`, `{"untrusted":"ticket.body"}`
		const both = "untrusted text from ticket.body and the secret table public.pay"
		root, owner := l.administrator(), l.reader("owner")
		for _, c := range []struct {
			reads               []string
			source, held, shown string
		}{
			{[]string{secret, `{"secret":"public.later"}`}, "", "has read the secret table public.pay, so", "read the secret table public.pay"},
			{[]string{`{"fail":true,"secret":"public.pay"}`}, "", "has read the secret table public.pay, so", "read the secret table public.pay"},
			{[]string{secret, untrusted}, "ticket.body", "ticket.body and read the secret table public.pay", both},
			{[]string{untrusted, untrusted, secret}, "ticket.body", "ticket.body and read the secret table public.pay", both},
		} {
			id, token := l.issue("owner", "test.user")
			for _, args := range c.reads {
				l.wantRows(token, args)
			}
			bearer, err := l.identity.Lookup(l.Context(), id)
			l.must(err)
			same(l.rig, bearer.Credential.SecretTable, "public.pay")
			same(l.rig, bearer.Credential.UntrustedSource(), c.source)

			held := l.call(token, "books__read", `{"writes":true}`)
			l.contains(held.field("reason"), c.held)
			plan := owner.text("/approvals/" + held.field("plan_id"))
			for _, text := range []string{plan, owner.text("/security"), root.text("/manage/agents")} {
				l.contains(text, c.shown)
			}
			if c.source == "" {
				all := strings.ToLower(plan + owner.text("/security") + owner.text("/") + root.text("/manage/agents") + root.text("/audit") + l.auditLog())
				l.lacks(all, "untrusted")
				l.lacks(all, "outsider")
			}
			l.write(func(tx *store.Tx) error { return l.identity.ClearContainment(l.Context(), tx, identity.Operator, id) })
			l.wantRows(token, `{"writes":true,"cleared":true}`)
		}
		l.contains(l.auditLog(), `{"action":"contained","secret_table":"public.pay"}`)
	})
}

func TestAPlansSecretContainsWhenItIsFetched(t *testing.T) {
	eachLibrary(t, func(l *library) {
		for _, args := range []string{`{"held":true,"secret":"public.pay"}`, `{"held":true,"secret":"public.pay","fail":true}`} {
			id, token := l.issue("owner", "test.user")
			marked := `credentials WHERE secret_table = 'public.pay' AND id = '` + id + `'`
			plan := l.call(token, "books__read", args).field("plan_id")
			l.post(l.signIn("owner"), "/api/approve/"+plan, "")
			same(l.rig, l.count(marked), 0)
			l.call(token, "plan__get", `{"id":"`+plan+`"}`)
			same(l.rig, l.count(marked), 1)
		}
	})
}
