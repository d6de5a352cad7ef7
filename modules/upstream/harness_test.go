package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const farManifest = `[module]
id = "far"
version = "1.0.0"
provider = "mcp"
[upstream]
url = %q
timeout = %q
[[tool]]
name = "get"
group = "far.user"
writes = false
[[tool]]
name = "put"
group = "far.user"
`

// A rig is a provider, with the module "far" in front of an official SDK server.
type rig struct {
	*testing.T
	*Provider
	modules *registry.Registry
	server  *mcp.Server
	http    *httptest.Server
	handler atomic.Pointer[mcp.StreamableHTTPHandler]

	// fault, if set, answers in place of the tools. calls counts either way.
	fault atomic.Pointer[fault]
	calls atomic.Int32

	cancellations atomic.Int32
}

type fault func(w http.ResponseWriter, r *http.Request, id json.RawMessage)

func newRig(t *testing.T, options *mcp.StreamableHTTPOptions) *rig {
	s := storetest.Open(t, store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "store.db")})
	r := &rig{
		T: t, Provider: New(s, os.Getenv, slog.New(slog.DiscardHandler)),
		modules: registry.New(s, map[string]registry.Host{Name: Installer{Getenv: os.Getenv, CheckSchema: registry.CheckSchema}}),
		server:  mcp.NewServer(&mcp.Implementation{Name: "far", Version: "1"}, &mcp.ServerOptions{PageSize: 1}),
	}
	r.define("get", `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
	r.define("put", `{"type":"object"}`)
	r.restart(options)
	r.http = httptest.NewServer(r)
	t.Cleanup(r.http.Close)
	t.Cleanup(r.Close)
	_, err := r.modules.Install(t.Context(), "ada", r.source("1m"))
	r.must(err)
	return r
}

func (r *rig) source(timeout string) registry.Source {
	return registry.Source{Name: "far.toml", Text: fmt.Sprintf(farManifest, r.http.URL, timeout)}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// define adds a tool that answers with its arguments.
func (r *rig) define(name, schema string) {
	r.server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		args := call.Params.Arguments
		return &mcp.CallToolResult{StructuredContent: args, Content: []mcp.Content{&mcp.TextContent{Text: string(args)}}}, nil
	})
}

// restart forgets every session.
func (r *rig) restart(options *mcp.StreamableHTTPOptions) {
	r.handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return r.server }, options))
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	text, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(text))
	var message struct {
		ID     json.RawMessage
		Method string
	}
	if json.Unmarshal(text, &message) == nil && message.Method == "tools/call" {
		r.calls.Add(1)
		if fail := r.fault.Load(); fail != nil {
			(*fail)(w, req, message.ID)
			return
		}
	}
	if message.Method == "notifications/cancelled" {
		r.cancellations.Add(1)
	}
	r.handler.Load().ServeHTTP(w, req)
}

func (r *rig) find(name string) *tool.Tool {
	catalog, err := r.Catalog(r.Context())
	r.must(err)
	for _, t := range catalog.Tools {
		if t.Name == "far__"+name {
			return t
		}
	}
	return nil
}

func (r *rig) call(name string, args map[string]any) (tool.Result, error) {
	step, err := r.find(name).Prepare(r.Context(), tool.Call{Args: args})
	r.must(err)
	return step.Run(r.Context(), tool.Scope{})
}
