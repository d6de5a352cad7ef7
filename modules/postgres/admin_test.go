package postgres

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/dryrun"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func expectDefault(t *testing.T, p *Provider, want policy.Level) {
	t.Helper()
	if _, err := p.Catalog(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := p.current.Load().databases[0].policy.DefaultLevel(); got != want {
		t.Errorf("the default level is %s, want %s", got, want)
	}
}

func TestWhichPolicyIsInForce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		st := storetest.Open(t, cfg)
		run := func(level policy.Level, apply bool) *Provider {
			return start(t, st, Config{URL: "postgres:///unused", ApplyFile: apply, PolicyFile: policyFile(t, "table_access: {default: "+string(level)+"}\nlimits: {max_rows: 7}")})
		}
		stdio := run(policy.ReadWrite, false)
		expectDefault(t, stdio, policy.ReadWrite)
		serve := run(policy.Read, true)
		expectDefault(t, stdio, policy.Read)

		before, _ := stdio.Catalog(t.Context())
		has(t, post(t, serve.PolicyHandler(), "table_access:\n  fallback: deny", 400), `"ok":false`, "line 2")
		post(t, serve.PolicyHandler(), "limits: {max_rows: 1}", 400)
		if after, _ := stdio.Catalog(t.Context()); after != before {
			t.Error("the catalog changed though the policy did not")
		}

		generation, _ := st.Generation(t.Context())
		has(t, post(t, serve.PolicyHandler(), "table_access: {default: deny}", 200), `{"ok":true,"applied_at":"20`)
		if moved, _ := st.Generation(t.Context()); moved == generation {
			t.Error("the generation did not move")
		}
		expectDefault(t, stdio, policy.Deny)
		expectDefault(t, run(policy.Read, true), policy.Deny)
		expectDefault(t, run(policy.ReadWrite, false), policy.Deny)
		expectDefault(t, run(policy.ReadWrite, true), policy.ReadWrite)

		events, err := st.LastEvents(t.Context(), 10)
		if err != nil || len(events) != 3 {
			t.Fatalf("%d events, %v", len(events), err)
		}
		has(t, encode(t, events[1]), "POLICY_RELOADED", `"source":"admin_endpoint"`, `"previous_hash"`, `"default":"deny"`, `"max_rows":7`)

		_ = st.Close()
		post(t, serve.PolicyHandler(), "table_access: {default: read}", 503)
	})
}

func TestAskingForADryRunStoresNoPolicy(t *testing.T) {
	st := newStore(t)
	p := start(t, st, Config{URL: "postgres:///unused", ApplyFile: true, PolicyFile: policyFile(t, "table_access: {default: read}")})
	withQuery := func(query string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.URL.RawQuery = query
			p.PolicyHandler().ServeHTTP(w, r)
		})
	}
	for _, query := range strings.Fields(`preview=true preview PREVIEW= preview=false preview[]=1 %70review=1 preview%3Dtrue
		dry_run=1 dryRun=All dry-run dry+run dry%20run=1 --dry-run dry=1 options[dry_run]=1 is_preview=1
		validate validateOnly=true validation=1 check=1 check_mode=yes test=1 simulate noop no-op plan diff verify lint what-if
		apply=false Apply=NO apply=0 commit=off save=false no_apply skip-apply=1 mode=dry-run mode=Preview action=validate
		t=1&preview=true t=1;preview=true preview=true;t=1 t=1?preview=true t=%zz&preview preview=%zz preview% t=1&amp;dry_run=1`) {
		has(t, post(t, withQuery(query), "table_access: {default: deny}", 400), `"ok":false`, "gatehouse policy validate", "/admin/dry-run")
	}
	has(t, post(t, withQuery("t=1&dryRun=1"), "table_access: {default: deny}", 400), "nothing was stored: `dryRun`")
	expectDefault(t, p, policy.Read)
	if events, err := st.LastEvents(t.Context(), 10); err != nil || len(events) != 1 {
		t.Fatalf("%d events, want only that of the file: %v", len(events), err)
	}

	for i, query := range strings.Fields(`t=123 source=ci source=test env=preview checksum=ab12 latest=1 test_id=7 plan_name=pro
		apply=true apply commit=0a1b2c commit= mode=replace t=1;source=ci t=%zz note=a%26test`) {
		level := []policy.Level{policy.Deny, policy.Read}[i%2]
		post(t, withQuery(query), "table_access: {default: "+string(level)+"}", 200)
		expectDefault(t, p, level)
	}
}

func TestSetUpFaults(t *testing.T) {
	st := newStore(t)
	idle := start(t, st, Config{})
	if find(t, idle, writer(), "query") != nil {
		t.Error("tools without a database")
	}
	post(t, idle.PolicyHandler(), "table_access: {default: read}", 503)
	for want, cfg := range map[string]Config{
		"URL can't be used": {URL: "postgres://u:hunter2@@:x:/"},
		"GATEHOUSE_SQL_URL": {PolicyFile: policyFile(t, "table_access: {default: read}"), ApplyFile: true},
		"line 1":            {URL: "postgres:///unused", PolicyFile: policyFile(t, "tables: {}")},
	} {
		_, err := New(t.Context(), st, cfg)
		has(t, fmt.Sprint(err), want)
		lacks(t, fmt.Sprint(err), "hunter2")
	}
}

func TestPoolsFollowThePolicy(t *testing.T) {
	env := map[string]string{
		"OLD": execute(t, storetest.Database(t), `CREATE VIEW v AS SELECT 'old' AS age`),
		"NEW": execute(t, storetest.Database(t), `CREATE VIEW v AS SELECT 'new' AS age`),
	}
	st, file := newStore(t), policyFile(t, `databases: [{name: app, url: "${OLD}"}]`)
	p := start(t, st, Config{PolicyFile: file, ApplyFile: true, Getenv: func(name string) string { return env[name] }})
	replica := start(t, st, Config{PolicyFile: file, Getenv: func(name string) string { return map[string]string{"OLD": env["OLD"]}[name] }})
	old := p.current.Load().databases[0].target
	step, err := prepare(t, find(t, p, writer(), "query"), writer(), `{"sql":"TABLE v","intent":"test"}`)
	if err != nil {
		t.Fatal(err)
	}

	lacks(t, post(t, p.PolicyHandler(), `databases: [{name: app, url: "postgres://u:hunter2@@:x:/"}]`, 400), "hunter2")
	post(t, p.PolicyHandler(), `databases: [{name: app, url: "${NEW}"}]`, 200)
	has(t, query(t, p, writer(), `TABLE v`).body, `"new"`)
	result, err := step.Run(t.Context(), tool.Scope{})
	has(t, fmt.Sprint(string(result.JSON), err), `"old"`)
	if old.pool.IsOpen() {
		t.Error("the old database's pool is still open")
	}
	if find(t, replica, writer(), "query") != nil {
		t.Error("a process that can't load the policy still offers tools")
	}
	events, _ := st.LastEvents(t.Context(), 10)
	lacks(t, encode(t, events), `"url"`)
}

func TestTheAuditLogGetsThePolicyWithoutURLs(t *testing.T) {
	const url = `"postgres://u:hunter2@/unused"`
	for name, text := range map[string]string{
		"byte order mark": "\ufeffdatabases: [{name: app, url: " + url + ", role: agent}]",
		"directive":       "%YAML 1.2\n---\ndatabases: [{name: app, url: " + url + ", role: agent}]",
		"merge key":       "databases:\n  - &app {name: app, url: " + url + ", role: agent}\n  - <<: *app\n    name: other",
		"shared anchor":   "requires_features: &url " + url + "\ndatabases: [{name: app, url: *url, role: agent}]",
	} {
		t.Run(name, func(t *testing.T) {
			st := newStore(t)
			start(t, st, Config{PolicyFile: policyFile(t, text), ApplyFile: true})
			events, err := st.LastEvents(t.Context(), 10)
			if err != nil {
				t.Fatal(err)
			}
			has(t, encode(t, events), `"name":"app","role":"agent"`)
			lacks(t, encode(t, events), "hunter2")
		})
	}
}

func TestDryRun(t *testing.T) {
	p, _ := startShop(t)
	h := p.DryRunHandler()
	has(t, post(t, h, `{"probes":[{"table":"users","action":"select"}]}`, 200),
		`{"verdicts":[{"probe":{"table":"users","action":"select"},"decision":"allow"`,
		`"matched_rule":"default:read","tables":["public.users"],"action":"select"}],"truncated":false,"total_tables":1,"policy_hash":"`)
	for _, action := range []string{"insert", "update", "delete"} {
		has(t, post(t, h, `{"probes":[{"table":"public.Order Lines","action":"`+action+`"}]}`, 200), `"decision":"allow"`, `"action":"`+action+`"}]`)
		has(t, post(t, h, `{"probes":[{"table":"users","action":"`+action+`"}]}`, 200), `"decision":"deny"`)
	}
	has(t, post(t, h, `{"database":"__default__","sql":"TABLE card_view"}`, 200), `"decision":"deny"`, `→deny"`, `"used_catalog":true`)
	has(t, post(t, h, `{"sql":"INSERT INTO \"Order Lines\" (id) VALUES (1)"}`, 200), `"decision":"allow"`)
	has(t, query(t, p, writer(), `TABLE "Order Lines"`).body, `"rowCount":0`)

	probes := func(n int) string {
		var list []dryrun.Probe
		for i := range n {
			list = append(list, dryrun.Probe{Table: fmt.Sprint("t", i), Action: "select"})
		}
		return `{"probes":` + encode(t, list) + `}`
	}
	got := post(t, h, probes(250), 200)
	if has(t, got, `"truncated":true,"total_tables":250`); strings.Count(got, `"decision"`) != 50 {
		t.Errorf("not 50 verdicts: %.200s", got)
	}
	for _, bad := range []string{
		`{`, `{}`, `{"probes":[]}`, probes(251), `{"sql":"SELECT 1","probes":[]}`, `{"sql":"SELECT 1","database":"other"}`,
		`{"probes":[{"table":"users","action":"drop"}]}`, `{"probes":[{"action":"select"}]}`,
	} {
		has(t, post(t, h, bad, 400), `"ok":false`)
	}
}
