package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func holder(groups ...string) tool.Caller {
	return tool.Caller{User: "owner", Credential: "token", Groups: groups}
}

func writer() tool.Caller { return holder(groupRead, groupWrite) }

func execute(t testing.TB, url, sql string) string {
	t.Helper()
	c, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.Close(context.Background()) }()
	if _, err := c.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
	return url
}

func newStore(t testing.TB) *store.Store {
	return storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "store.db")})
}

func policyFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t testing.TB, st *store.Store, cfg Config) *Provider {
	t.Helper()
	cfg.Log = slog.New(slog.DiscardHandler)
	p, err := New(t.Context(), st, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// find returns a tool as the caller sees it, or nil.
func find(t testing.TB, p *Provider, c tool.Caller, name string) *tool.Tool {
	t.Helper()
	catalog, err := p.Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, offered := range catalog.Tools {
		if offered.Name == name {
			return offered.Tailor(c)
		}
	}
	return nil
}

// An outcome is a call as the agent and the audit log see it.
type outcome struct {
	body, logged string
	step         tool.Step
	stale        bool
	changed      int64
}

// prepare validates the arguments first, as the gateway does.
func prepare(t testing.TB, found *tool.Tool, c tool.Caller, args string) (tool.Step, error) {
	t.Helper()
	values, err := jsonschema.UnmarshalJSON(strings.NewReader(args))
	input, inputErr := jsonschema.UnmarshalJSON(strings.NewReader(string(found.Input)))
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(err, inputErr, compiler.AddResource("input", input)); err != nil {
		t.Fatal(err)
	}
	if err := compiler.MustCompile("input").Validate(values); err != nil {
		return tool.Step{Denial: &tool.Denial{Rule: tool.RuleInvalidArguments, Reason: err.Error()}}, nil //nolint:nilerr // a refusal is a step
	}
	return found.Prepare(t.Context(), tool.Call{Caller: c, Args: values.(map[string]any)})
}

// call prepares a stale step again, as the gateway does.
func call(t testing.TB, p *Provider, c tool.Caller, name, args string) outcome {
	t.Helper()
	if first := callOnce(t, p, c, name, args); !first.stale {
		return first
	}
	return callOnce(t, p, c, name, args)
}

func callOnce(t testing.TB, p *Provider, c tool.Caller, name, args string) outcome {
	t.Helper()
	found := find(t, p, c, name)
	step, err := prepare(t, found, c, args)
	if step.Denial != nil {
		return outcome{body: encode(t, found.Refuse(*step.Denial, "ID")), step: step}
	}
	var result tool.Result
	if err == nil {
		result, err = step.Run(t.Context(), tool.Scope{AuditID: "ID"})
	}
	if failure, ok := errors.AsType[*tool.Error](err); ok {
		if failure.Body == nil {
			return outcome{body: failure.Message, logged: failure.Message, step: step}
		}
		return outcome{body: encode(t, failure.Body), logged: failure.Message, step: step, stale: failure.Class == tool.ClassStale}
	}
	if err != nil || !json.Valid(result.JSON) {
		t.Fatalf("%s %s: %s, %v", name, args, result.JSON, err)
	}
	return outcome{body: string(result.JSON), step: step, changed: result.RowsAffected}
}

func query(t testing.TB, p *Provider, c tool.Caller, sql string) outcome {
	t.Helper()
	return call(t, p, c, "query", encode(t, map[string]string{"sql": sql, "intent": "test"}))
}

func encode(t testing.TB, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func post(t testing.TB, h http.Handler, body string, status int) string {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	if w.Code != status {
		t.Errorf("%.200s: got %d %s, want %d", body, w.Code, w.Body, status)
	}
	return w.Body.String()
}

func has(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("missing %s\nin %.2000s", part, got)
		}
	}
}

func lacks(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(got, part) {
			t.Errorf("found %s\nin %.2000s", part, got)
		}
	}
}
