package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// refuseWrites makes the store fail as a full disk does, for one kind of write.
func (r *rig) refuseWrites(event, table string) {
	if r.store.Dialect() == store.SQLite {
		r.exec(fmt.Sprintf(`CREATE TRIGGER refuse_%s BEFORE %s ON %[1]s BEGIN SELECT RAISE(FAIL, 'full'); END`, table, event))
		return
	}
	r.exec(`CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'`)
	r.exec(fmt.Sprintf(`CREATE TRIGGER refuse BEFORE %s ON %s EXECUTE FUNCTION refuse()`, event, table))
}

func (r *rig) wantNoRetry(a answer, status int, texts ...string) {
	r.Helper()
	r.want(a, status, texts...)
	same(r, a.header.Get("Retry-After"), "")
}

func TestAWriteWhoseResultCannotLeaveIsSaidToBeApplied(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		plan := b.hold("bank__wire", `{"to":"Ada"}`)
		b.want(b.approve(plan), http.StatusOK)
		b.refuseWrites("INSERT", "vault_entries")
		for _, a := range []answer{
			b.post(b.agent, "/api/bank/tip", `{"to":"Ada"}`), b.call(b.agent, "bank__tip", `{"to":"Ada"}`), b.call(b.agent, "bank__wire", `{"to":"Ada"}`),
		} {
			b.wantNoRetry(a, http.StatusOK, `"status":"applied"`, "do not repeat", "auditId")
			b.lacks(a.body, "Ada")
			same(b.rig, a.Result.IsError, false)
		}
		b.wantPaid(3)
	})
}

func TestOutsideTextStaysBackIfTheWriterCannotBeContained(t *testing.T) {
	reply := func(name string, failure error) *tool.Tool {
		return stepTool(name, tool.Step{Writes: true, Untrusted: "ticket.body", Run: func(context.Context, tool.Scope) (tool.Result, error) {
			return tool.Result{JSON: []byte(`{"body":"outside words"}`)}, failure
		}})
	}
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		r.refuseWrites("UPDATE OF contained_by", "credentials")
		sent, lost := r.post(token, "/api/reply/sent", `{}`), r.post(token, "/api/reply/lost", `{}`)
		r.wantNoRetry(sent, http.StatusOK, `"status":"applied"`)
		r.wantNoRetry(lost, http.StatusBadGateway, "may have been applied")
		r.lacks(sent.body+lost.body, "outside words")
	}, reply("reply__sent", nil), reply("reply__lost", &tool.Error{Class: tool.ClassUncertain, Body: map[string]string{"said": "outside words"}}))
}

func TestAPlainErrorOfAnOutsideWriteIsUncertain(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		for _, running := range []func() error{
			func() error { return errors.New("inner cause") },
			func() error { return fmt.Errorf("inner cause: %w", store.ErrUnavailable) },
			func() error { return fmt.Errorf("inner cause: %w", context.Canceled) },
			func() error { panic("inner cause") },
		} {
			b.running = running
			b.log.Reset()
			a := b.post(b.agent, "/api/bank/tip", `{}`)
			b.wantNoRetry(a, http.StatusBadGateway, "may have been applied")
			b.lacks(a.body+b.auditLog(), "inner cause")
			b.contains(b.log.String(), "inner cause", a.field("auditId"))
		}
		b.contains(b.auditLog(), `"error_class":"outcome_unknown"`)
		b.running = func() error { return &tool.Error{Class: "funds", Message: "no funds"} }
		b.want(b.post(b.agent, "/api/bank/tip", `{}`), http.StatusBadRequest, "no funds")
	})
}

func TestAStoreErrorThatIsNoOutageIsAFault(t *testing.T) {
	eachBank(t, gateway.Config{}, func(b *bank) {
		b.exec(`DROP TABLE ledger`)
		b.wantNoRetry(b.post(b.signIn("owner"), "/api/bank/book", `{}`), http.StatusInternalServerError, "auditId")
		b.exec(`ALTER TABLE plans RENAME TO lost`)
		b.wantNoRetry(b.get(b.approver, "/api/plans"), http.StatusInternalServerError)
		b.want(b.get("", "/ready"), http.StatusOK)
	})
}

func TestALostAnswerToCommitIsLookedInto(t *testing.T) {
	t.Parallel()
	proxy := newCommitProxy(t, storetest.Database(t))
	b := newBank(t, store.Config{URL: proxy.url, SecretKey: testKey}, gateway.Config{})
	person := b.signIn("owner")
	book := func(fault commitFault) answer {
		proxy.fault.Store(&fault)
		return b.post(person, "/api/bank/book", `{}`)
	}
	b.want(book(commitFault{reachesServer: true}), http.StatusOK, `"names"`)
	b.wantPaid(1)

	unsent := book(commitFault{})
	b.want(unsent, http.StatusServiceUnavailable)
	same(b.rig, unsent.header.Get("Retry-After"), "2")
	b.wantPaid(1)

	plan := b.hold("bank__book", `{}`)
	proxy.fault.Store(&commitFault{reachesServer: true})
	b.want(b.approve(plan), http.StatusOK, `"approved"`)
	b.wantPaid(2)

	if testing.Short() {
		return // each case below waits out the search for its commit
	}
	b.wantNoRetry(book(commitFault{reachesServer: true, thenDown: true}), http.StatusBadGateway, "may have been applied")
	proxy.down.Store(false)
	b.wantPaid(3)

	plan = b.hold("bank__book", `{"n":2}`)
	proxy.fault.Store(&commitFault{reachesServer: true, thenDown: true})
	b.wantNoRetry(b.approve(plan), http.StatusBadGateway, "may have been applied")
	proxy.down.Store(false)
	b.want(b.approve(plan), http.StatusConflict, "already approved")
	b.wantPaid(4)

	plan = b.hold("bank__book", `{"n":3}`)
	proxy.fault.Store(&commitFault{reachesServer: true, thenDown: true})
	b.wantNoRetry(b.post(b.approver, "/api/reject/"+plan, ""), http.StatusBadGateway, "may have been applied")
	proxy.down.Store(false)

	// The claim of an outside write comes before the write, and is given back.
	plan = b.hold("bank__wire", `{}`)
	proxy.fault.Store(&commitFault{reachesServer: true, thenDown: true})
	defer time.AfterFunc(7*time.Second, func() { proxy.down.Store(false) }).Stop() // past the search for the commit
	if a := b.approve(plan); a.status != http.StatusOK {
		b.want(a, http.StatusServiceUnavailable)
		b.want(b.approve(plan), http.StatusOK)
	}
	b.wantPaid(5)
	_, err := b.store.VerifyChain(t.Context(), nil)
	b.must(err)
}
