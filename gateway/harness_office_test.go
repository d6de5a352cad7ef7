package gateway_test

import (
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const leadTable = "gatehouse.m_lead"

// newOffice is startOffice on a new store, with the bundled modules.
func newOffice(t testing.TB, database string) *rig {
	s := storetest.Open(t, store.Config{URL: database, SecretKey: testKey})
	if err := registry.New(s, map[string]registry.Host{"business": business.Installer{}}).InstallDefaults(t.Context(), identity.Operator); err != nil {
		t.Fatal(err)
	}
	r := startOffice(t, database)
	r.addOwner()
	r.setOwnerGroups(officeGroups...)
	return r
}

var officeGroups = []string{"test.user", "crm.user", "product.user", "sales.user"}

// startOffice serves the business commands, and the tool echo.
func startOffice(t testing.TB, database string) *rig {
	r := &rig{TB: t, store: storetest.Open(t, store.Config{URL: database, SecretKey: testKey}), log: &logBuffer{}}
	echo := fixed{&tool.Catalog{Tools: []*tool.Tool{newTool("echo", tool.Read, echoArgs)}, Groups: []tool.Group{{Name: "test.user"}}}}
	r.serve(gateway.Config{Providers: []tool.Provider{business.New(r.store), echo}, RatePerMinute: 1e8})
	return r
}

func (r *rig) crmToken() string {
	_, secret := r.issue("owner", officeGroups...)
	return secret
}

func (r *rig) createLead(token string) (id string) {
	r.want(r.call(token, "lead__create", `{"title":"Bolts"}`), http.StatusOK, `"ok"`)
	r.must(r.store.QueryRow(r.Context(), `SELECT max(id) FROM `+leadTable).Scan(&id))
	return id
}

func (r *rig) lockTables(database, statements string) (unlock func()) {
	conn, err := pgx.Connect(r.Context(), database)
	r.must(err)
	_, err = conn.Exec(r.Context(), `BEGIN; `+statements)
	r.must(err)
	return func() { r.must(conn.Close(r.Context())) }
}
