package business_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/modules/business/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/business/internal/schema/schematest"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const ownerPassword = "a long test password"

// A rig is a gateway in this process, with the default modules and
// testdata/clinic.toml. Its one user, "owner", is an administrator.
type rig struct {
	*testing.T
	clock    *storetest.Clock
	store    *store.Store
	identity *identity.Service
	provider *business.Provider
	handler  http.Handler
}

func eachRig(t *testing.T, test func(r *rig)) {
	eachRigWith(t, func(r *rig) {
		clinic, err := os.ReadFile("testdata/clinic.toml")
		r.must(err)
		schematest.Install(r.T, r.store, manifest.File{Name: "clinic.toml", Text: string(clinic)})
	}, test)
}

// eachRigWith leaves the modules to install.
func eachRigWith(t *testing.T, install, test func(r *rig)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		r := &rig{T: t, clock: &storetest.Clock{}}
		cfg.Now = r.clock.Now
		r.store = storetest.Open(t, cfg)
		install(r)
		r.identity, r.provider = identity.New(r.store), business.New(r.store)
		password, err := r.identity.HashPassword(t.Context(), ownerPassword)
		r.must(err)
		r.must(r.store.Write(t.Context(), func(tx *store.Tx) error {
			return r.identity.AddUser(t.Context(), tx, identity.Operator, "owner", []string{tool.AdminGroup}, password)
		}))
		g, err := gateway.New(t.Context(), gateway.Config{
			Store: r.store, Identity: r.identity, Providers: []tool.Provider{r.provider},
			IndexerToken: "indexer", RatePerMinute: 1e6, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		})
		r.must(err)
		t.Cleanup(func() { r.must(g.Close()) })
		r.handler = g.Handler()
		test(r)
	})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// A client is an agent on MCP, or a person on REST.
type client struct {
	*rig
	token   string
	isAgent bool
}

func (r *rig) agent(scopes ...string) client {
	c := client{rig: r, isAgent: true}
	r.must(r.store.Write(r.Context(), func(tx *store.Tx) (err error) {
		_, c.token, err = r.identity.CreateToken(r.Context(), tx, identity.Operator,
			identity.TokenRequest{User: "owner", Scopes: scopes, Lifetime: 90 * 24 * time.Hour})
		return err
	}))
	return c
}

func (r *rig) person() client {
	_, token, err := r.identity.Login(r.Context(), identity.Attempt{Name: "owner", Password: ownerPassword})
	r.must(err)
	return client{rig: r, token: token}
}

// A reply is the JSON of an answer.
type reply struct {
	text   string
	failed bool
}

// at follows a path such as value.0.id, and gives a string without its quotes.
func (a reply) at(path string) string {
	var v any
	decoder := json.NewDecoder(strings.NewReader(a.text))
	decoder.UseNumber()
	_ = decoder.Decode(&v) // what is not JSON has nothing at any path
	for step := range strings.SplitSeq(path, ".") {
		members, _ := v.(map[string]any)
		items, _ := v.([]any)
		var found bool
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			v = items[i]
		} else if v, found = members[step]; !found {
			return "(missing)"
		}
	}
	if text, ok := v.(string); ok {
		return text
	}
	encoded, _ := json.Marshal(v)
	return string(encoded)
}

func (c client) send(req *http.Request) reply {
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	c.handler.ServeHTTP(recorder, req)
	return reply{recorder.Body.String(), recorder.Code >= 400}
}

func (c client) post(path, body string) reply {
	return c.send(httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
}

// rpc sends a request of 2026-07-28. params is a list of members, each with its comma.
func (c client) rpc(method, name, params string) reply {
	req := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, method, params)))
	req.Header.Set("Mcp-Protocol-Version", "2026-07-28")
	req.Header.Set("Mcp-Method", method)
	req.Header.Set("Mcp-Name", name)
	return c.send(req)
}

func (c client) call(name, args string) reply {
	if !c.isAgent {
		return c.post("/api/"+strings.Replace(name, "__", "/", 1), args)
	}
	a := c.rpc("tools/call", name, fmt.Sprintf(`"name":%q,"arguments":%s,`, name, args))
	if a.at("result") == "(missing)" {
		return reply{a.text, true}
	}
	return reply{a.at("result.structuredContent"), a.at("result.isError") == "true"}
}

// ok is a call that must not fail.
func (c client) ok(name, args string) reply {
	c.Helper()
	a := c.call(name, args)
	if a.failed {
		c.Fatalf("%s %s: %s", name, args, a.text)
	}
	return a
}

func (r *rig) auditLog() string {
	var log strings.Builder
	for cursor := "0"; ; {
		page := client{rig: r, token: "indexer"}.send(httptest.NewRequest(http.MethodGet, "/audit/since/"+cursor, nil))
		log.WriteString(page.text)
		if cursor = page.at("next_cursor"); cursor == "null" || cursor == "(missing)" {
			return log.String()
		}
	}
}

func (r *rig) contains(text string, wants ...string) {
	r.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			r.Errorf("missing %q in %s", want, text)
		}
	}
}

func (r *rig) lacks(text string, unwanted ...string) {
	r.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			r.Errorf("found %q in %s", part, text)
		}
	}
}
