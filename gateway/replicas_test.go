package gateway_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// asked is a provider with no tools, which counts how often it is asked for them.
type asked struct {
	catalog tool.Catalog
	times   atomic.Int64
}

func (*asked) Name() string { return "asked" }

func (a *asked) Catalog(context.Context) (*tool.Catalog, error) {
	a.times.Add(1)
	return &a.catalog, nil
}

func TestAChangeDropsOnlyWhatRestsOnIt(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		clock, echo, provider := &storetest.Clock{}, newTool("echo", tool.Read, echoArgs), &asked{}
		here := newRig(t, cfg, clock, gateway.Config{Providers: []tool.Provider{provider}}, echo)
		there := newRig(t, cfg, clock, gateway.Config{}, echo)
		here.addOwner()
		here.person("other", "test.user")
		keptID, kept := here.token(false)
		keptSession, _ := here.session(kept)
		endedSession, endSession := here.session(kept)
		revokedID, revoked := here.token(false)
		containedID, _ := here.token(false)
		_, disabled := here.issue("other", "test.user")
		for _, call := range []caller{keptSession, endedSession, here.stateless(revoked), here.stateless(disabled)} {
			here.want(call("echo", `{}`), http.StatusOK)
		}

		// Only a cache still knows this credential, so reading it again would show.
		here.exec(`UPDATE credentials SET revoked_at = 1 WHERE id = $1`, keptID)
		loads := provider.times.Load()
		ctx := t.Context()

		there.write(func(tx *store.Tx) error { return there.identity.Revoke(ctx, tx, identity.Operator, revokedID) })
		here.want(here.call(revoked, "echo", `{}`), http.StatusUnauthorized)

		there.write(func(tx *store.Tx) error {
			return there.identity.Contain(ctx, tx, &identity.Credential{ID: containedID, User: "owner"}, "a ticket")
		})
		there.write(func(tx *store.Tx) error { return there.identity.SetGroups(ctx, tx, identity.Operator, "other", nil) })
		here.lacks(here.call(disabled, "echo", `{}`).body, "structuredContent")

		endSession()
		here.want(endedSession("echo", `{}`), http.StatusNotFound)

		here.want(keptSession("echo", `{}`), http.StatusOK, "structuredContent")
		same(here, provider.times.Load(), loads)

		there.write(func(tx *store.Tx) error { tx.Invalidate(); return nil })
		here.want(keptSession("echo", `{}`), http.StatusUnauthorized)
	})
}

func TestCallsThatHoldTheStoreLeaveItToOthers(t *testing.T) {
	t.Parallel()
	database := storetest.Database(t)
	r := newOffice(t, database)
	flooder, other := r.crmToken(), r.crmToken()
	r.createLead(flooder)
	unlock := r.lockTables(database, `LOCK `+leadTable+` IN SHARE MODE; LOCK gatehouse.m_sale_order`)

	const calls = 20
	var flood sync.WaitGroup
	const share = 6
	// A create also reads, so the lists come second.
	for i, call := range []struct{ tool, args string }{{"lead__create", `{"title":"Bolts"}`}, {"sale_order__list", `{}`}} {
		for range calls {
			flood.Go(func() { r.want(r.call(flooder, call.tool, call.args), http.StatusOK, `"ok"`) })
		}
		r.eventually(func() bool {
			return r.count(`pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) == int64(i+1)*share
		})
	}
	r.want(r.call(other, "product__list", `{}`), http.StatusOK, `"ok"`)
	call, _ := r.session(other)
	r.want(call("echo", `{}`), http.StatusOK, "structuredContent")
	r.want(r.send(httptest.NewRequest(http.MethodGet, "/ready", nil), ""), http.StatusOK)

	unlock()
	flood.Wait()
	same(r, r.count(leadTable), calls+1)
}
