package gateway_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// endings are the ways in which a credential of the user "worker" ends.
func endings() map[string]func(r *rig, credential string) {
	return map[string]func(*rig, string){
		"revoked": func(r *rig, id string) {
			r.write(func(tx *store.Tx) error { return r.identity.Revoke(r.Context(), tx, identity.Operator, id) })
		},
		"disabled": func(r *rig, _ string) {
			r.write(func(tx *store.Tx) error { return r.identity.Disable(r.Context(), tx, identity.Operator, "worker") })
		},
		"offboarded": func(r *rig, _ string) {
			r.write(func(tx *store.Tx) error { return r.identity.Offboard(r.Context(), tx, identity.Operator, "worker") })
		},
		"expired": func(r *rig, _ string) { r.clock.Advance(90 * day) },
	}
}

// A slowCall is one that goes on until its context ends.
type slowCall struct {
	started chan struct{}
	answers chan answer
}

func newSlowCall() slowCall { return slowCall{make(chan struct{}), make(chan answer, 1)} }

// tool has a Run that ends as the test says, as if it had missed the cancellation.
func (s slowCall) tool(name string, step tool.Step, failure error) *tool.Tool {
	step.Run = func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
		s.started <- struct{}{}
		<-ctx.Done()
		return tool.Result{JSON: []byte(`{"rows":"private rows"}`)}, failure
	}
	return stepTool(name, step)
}

func (s slowCall) during(call func() answer, meanwhile func()) answer {
	go func() { s.answers <- call() }()
	<-s.started
	meanwhile()
	return <-s.answers
}

func TestTheEndOfACredentialCancelsItsCallsOnEveryReplica(t *testing.T) {
	t.Parallel()
	for name, end := range endings() {
		t.Run(name, func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, cfg store.Config) {
				slow, clock := newSlowCall(), &storetest.Clock{}
				r := newRig(t, cfg, clock, gateway.Config{}, slow.tool("read", tool.Step{}, nil))
				other := newRig(t, cfg, clock, gateway.Config{})
				r.person("worker", "test.user")
				id, token := r.issue("worker", "test.user")
				a := slow.during(func() answer { return r.call(token, "read", `{}`) }, func() { end(other, id) })
				r.want(a, http.StatusUnauthorized)
				r.lacks(a.body, "private rows")
				r.eventually(func() bool { return r.count(`audit WHERE payload LIKE '%its credential has ended%'`) == 1 })
			})
		})
	}
}

func TestACancelledWriteSaysWhatBecameOfIt(t *testing.T) {
	t.Parallel()
	slow, stopped := newSlowCall(), &tool.Error{Class: tool.ClassCancelled}
	preparing := newTool("write__prepares", tool.Write, func(ctx context.Context, _ tool.Call) (tool.Step, error) {
		slow.started <- struct{}{}
		<-ctx.Done()
		return tool.Step{}, ctx.Err()
	})
	eachRig(t, func(r *rig) {
		revoke := endings()["revoked"]
		for path, want := range map[string]struct {
			status int
			text   string
		}{
			"/api/write/prepares": {http.StatusUnauthorized, "revoked"},
			"/api/write/stops":    {http.StatusUnauthorized, "revoked"},
			"/api/write/commits":  {http.StatusOK, `"status":"applied"`},
			"/api/write/is_cut":   {http.StatusBadGateway, "may have been applied"},
		} {
			id, token := r.token(false)
			a := slow.during(func() answer { return r.post(token, path, `{}`) }, func() { revoke(r, id) })
			r.want(a, want.status, want.text)
			r.lacks(a.body, "private rows")
		}

		id, token := r.token(false)
		plan, person := r.call(token, "held", `{}`).field("plan_id"), r.signIn("owner")
		a := slow.during(func() answer { return r.post(person, "/api/approve/"+plan, "") }, func() { revoke(r, id) })
		r.want(a, http.StatusConflict, `"failed"`, "its credential has ended")

		_, token = r.token(false)
		plan, person = r.call(token, "held", `{}`).field("plan_id"), r.person("worker", "test.user")
		a = slow.during(func() answer { return r.post(person, "/api/approve/"+plan, "") }, func() { endings()["offboarded"](r, "") })
		r.want(a, http.StatusConflict, `"failed"`, "its approver's sign-in has ended")
	}, preparing,
		slow.tool("write__stops", tool.Step{Writes: true}, stopped),
		slow.tool("write__commits", tool.Step{Writes: true}, nil),
		slow.tool("write__is_cut", tool.Step{Writes: true}, context.Canceled),
		slow.tool("held", tool.Step{Hold: needsApproval()}, stopped))
}

// On SQLite nothing else can be written meanwhile, a revocation included.
func TestACancelledWriteToTheStoreIsRolledBack(t *testing.T) {
	t.Parallel()
	slow := newSlowCall()
	book := stepTool("book", tool.Step{InStore: true, Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		_, err := scope.Tx.Exec(ctx, `INSERT INTO ledger (payee) VALUES ('a')`)
		slow.started <- struct{}{}
		<-ctx.Done()
		return tool.Result{}, err
	}})
	b := newBank(t, store.Config{URL: storetest.Database(t), SecretKey: testKey}, gateway.Config{})
	r := newRig(t, b.cfg, b.clock, gateway.Config{}, book)
	a := slow.during(func() answer { return r.call(b.agent, "book", `{}`) }, func() { endings()["revoked"](b.rig, b.agentID) })
	r.want(a, http.StatusUnauthorized)
	b.wantPaid(0)
}

func TestACallIsCancelledWhileEveryReaderOfTheStoreIsTaken(t *testing.T) {
	t.Parallel()
	slow := newSlowCall()
	eachRig(t, func(r *rig) {
		id, token := r.token(false)
		release := make(chan struct{})
		defer close(release)
		r.want(slow.during(func() answer { return r.call(token, "read", `{}`) }, func() {
			for range r.store.Stats().MaxOpenConnections {
				taken := make(chan struct{})
				go func() {
					_ = r.store.Query(r.Context(), `SELECT 1`, nil, func(store.Row) error { close(taken); <-release; return nil })
				}()
				<-taken
			}
			endings()["revoked"](r, id)
		}), http.StatusUnauthorized)
		// A reader's timeout would have freed its connection.
		same(r, r.store.Stats().InUse, r.store.Stats().MaxOpenConnections)
	}, slow.tool("read", tool.Step{}, nil))
}

func TestTheEndOfAnotherCredentialLeavesACallRunning(t *testing.T) {
	t.Parallel()
	slow, running, release := newSlowCall(), make(chan struct{}), make(chan struct{})
	patient := stepTool("patient", tool.Step{Run: func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
		running <- struct{}{}
		<-release
		return tool.Result{}, ctx.Err()
	}})
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		answers := make(chan answer)
		go func() { answers <- r.call(token, "patient", `{}`) }()
		<-running
		id, other := r.token(false)
		slow.during(func() answer { return r.call(other, "read", `{}`) }, func() { endings()["revoked"](r, id) })
		release <- struct{}{}
		same(r, string((<-answers).Result.Structured), `{}`)
	}, patient, slow.tool("read", tool.Step{}, nil))
}
