package upstream

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/upstream/internal/remote"
)

func TestEachKindOfServerWorksAcrossARestart(t *testing.T) {
	t.Parallel()
	for _, options := range []mcp.StreamableHTTPOptions{{}, {JSONResponse: true}, {Stateless: true}, {Stateless: true, JSONResponse: true}} {
		t.Run(fmt.Sprint("stateless=", options.Stateless, ",json=", options.JSONResponse), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, &options)
			for range 2 {
				var calls sync.WaitGroup
				for _, name := range []string{"get", "put", "get", "put"} {
					calls.Go(func() {
						result, err := r.call(name, map[string]any{"n": json.Number("9007199254740993"), "region": "eu"})
						if want := `{"status":"ok","value":{"n":9007199254740993,"region":"eu"}}`; err != nil || string(result.JSON) != want {
							t.Errorf("%s gives %s, %v; want %s", name, result.JSON, err, want)
						}
					})
				}
				calls.Wait()
				r.restart(&options)
			}
			if n := r.calls.Load(); n != 8 {
				t.Errorf("8 calls arrived as %d", n)
			}
		})
	}
}

func (r *rig) wantFailure(name, class, words string) {
	r.Helper()
	_, err := r.call(name, nil)
	if e, ok := errors.AsType[*tool.Error](err); !ok || e.Class != class || !strings.Contains(e.Message, words) || strings.Contains(e.Message, "outsider") {
		r.Errorf("%s gives %#v; want the class %s, and %q", name, err, class, words)
	}
}

func TestAFaultFailsOneCallAndIsNeverRetried(t *testing.T) {
	t.Parallel()
	status := func(code int) fault {
		return func(w http.ResponseWriter, _ *http.Request, _ json.RawMessage) {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "outsider", code)
		}
	}
	answer := func(kind, format string) fault {
		return func(w http.ResponseWriter, _ *http.Request, id json.RawMessage) {
			w.Header().Set("Content-Type", kind)
			fmt.Fprint(w, strings.Replace(format, "ID", `"jsonrpc":"2.0","id":`+string(id), 1))
		}
	}
	const plain, stream = "application/json", "text/event-stream"
	huge := `{ID,"result":{"content":[{"type":"text","text":"` + strings.Repeat("x", remote.MaxAnswerBytes) + `"}]}}`
	r := newRig(t, nil)
	for _, c := range []struct {
		fault              fault
		read, write, words string
	}{
		{status(401), tool.ClassUnavailable, tool.ClassUnavailable, "credentials"},
		{status(404), tool.ClassUnavailable, tool.ClassUnavailable, "HTTP 404"},
		{status(429), tool.ClassUnavailable, tool.ClassUnavailable, "HTTP 429"},
		{status(307), tool.ClassUnavailable, tool.ClassUnavailable, "redirect"},
		{status(413), classUpstream, classUpstream, "HTTP 413"},
		{status(303), classUpstream, tool.ClassUncertain, "redirect"},
		{status(502), classUpstream, tool.ClassUncertain, "HTTP 502"},
		{func(http.ResponseWriter, *http.Request, json.RawMessage) { panic(http.ErrAbortHandler) }, classUpstream, tool.ClassUncertain, "broke off"},
		{answer(plain, huge), classUpstream, tool.ClassUncertain, "4 MiB"},
		{answer(stream, "data: "+huge+"\n\n"), classUpstream, tool.ClassUncertain, "4 MiB"},
		{answer(stream, ": outsider\n\n"), classUpstream, tool.ClassUncertain, "broke off"},
		{answer("text/html", "outsider"), classUpstream, tool.ClassUncertain, "not MCP"},
		{answer(plain, `{ID,"result":null}`), classUpstream, tool.ClassUncertain, "not MCP"},
		{answer(plain, `{"jsonrpc":"2.0","id":"other","result":{}}`), classUpstream, tool.ClassUncertain, "not MCP"},
		{answer(plain, `{ID,"result":{"resultType":"input_required"}}`), classUpstream, tool.ClassUncertain, "more input"},
		{answer(plain, `{ID,"error":{"code":-32603,"message":"outsider"}}`), classUpstream, tool.ClassUncertain, "-32603"},
		{answer(plain, `{ID,"error":{"code":-32602,"message":"outsider"}}`), classUpstream, classUpstream, "-32602"},
		{answer(plain, `{ID,"result":{"isError":true,"content":[{"type":"text","text":"outsider"}]}}`), classUpstream, classUpstream, "reported"},
	} {
		r.calls.Store(0)
		r.fault.Store(&c.fault)
		r.wantFailure("get", c.read, c.words)
		r.wantFailure("put", c.write, c.words)
		r.fault.Store(nil)
		if _, err := r.call("put", nil); err != nil || r.calls.Load() != 3 {
			t.Errorf("after %q: %v, and 3 calls arrived as %d", c.words, err, r.calls.Load())
		}
	}
	r.http.Close()
	r.wantFailure("put", tool.ClassUnavailable, "not carried out")
}

func TestASlowWriteEndsAtTheTimeoutAsUncertain(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	_, err := r.modules.Upgrade(t.Context(), "ada", r.source("2s"))
	r.must(err)
	hang := fault(func(_ http.ResponseWriter, req *http.Request, _ json.RawMessage) { <-req.Context().Done() })
	r.fault.Store(&hang)
	r.wantFailure("put", tool.ClassUncertain, "in time")
	if r.Close(); r.cancellations.Load() != 1 {
		t.Error("the server was not told to stop")
	}
}

func TestASweepWithdrawsUntilAnUpgrade(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.server.RemoveTools("put")
	r.must(r.Sweep(t.Context()))
	_, err := r.modules.Upgrade(t.Context(), "ada", registry.Source{Name: "far"})
	if _, refused := errors.AsType[*registry.RefusedError](err); !refused || !strings.Contains(err.Error(), `far.toml:13: the server has no tool "put"`) {
		t.Errorf("an upgrade without the tool gives %v", err)
	}
	r.define("put", `{"type":"object"}`)
	r.must(r.Sweep(t.Context()))
	if r.find("put") != nil || r.find("get") == nil {
		t.Fatal("want only put withdrawn, even once it is back")
	}
	_, err = r.modules.Upgrade(t.Context(), "ada", registry.Source{Name: "far"})
	r.must(err)
	r.http.Close()
	if r.must(r.Sweep(t.Context())); r.find("put") == nil {
		t.Error("want put restored, and kept while the server is down")
	}
}

func TestASchemaThatCannotBeOfferedRefusesTheInstall(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	for schema, words := range map[string]string{
		`{"type":"object","oneOf":[{"required":["a"]}]}`:                        "root",
		`{"type":"object","properties":{"a":{"$ref":"urn:elsewhere"}}}`:         "invalid",
		`{"type":"object","description":"` + strings.Repeat("x", 16_000) + `"}`: "bytes",
	} {
		r.define("put", schema)
		_, err := r.modules.Upgrade(t.Context(), "ada", r.source("1m"))
		if err == nil || !strings.HasPrefix(err.Error(), "far.toml:13: `put`") || !strings.Contains(err.Error(), words) {
			t.Errorf("%.60s gives %v; want %q", schema, err, words)
		}
	}
}
