package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/gateway/providertest"
	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/store"
)

func TestConformance(t *testing.T) {
	var stored atomic.Int64
	server := mcp.NewServer(&mcp.Implementation{Name: "far", Version: "1"}, nil)
	for name, step := range map[string]int64{"get": 0, "put": 1} {
		definition := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{"note":{"type":"string"}}}`)}
		server.AddTool(definition, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{StructuredContent: map[string]int64{"stored": stored.Add(step)}}, nil
		})
	}
	far := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(far.Close)

	providertest.Run(t, func(s *store.Store) providertest.Subject {
		modules := registry.New(s, map[string]registry.Host{Name: Installer{Getenv: os.Getenv, CheckSchema: registry.CheckSchema}})
		if _, err := modules.Install(t.Context(), "ada", registry.Source{Name: "far.toml", Text: fmt.Sprintf(farManifest, far.URL, "1m")}); err != nil {
			t.Fatal(err)
		}
		p := New(s, os.Getenv, slog.New(slog.DiscardHandler))
		t.Cleanup(p.Close)
		return providertest.Subject{
			Provider: p, Data: func() string { return fmt.Sprint(stored.Load()) },
			Calls: []providertest.Call{{Tool: "far__get", Args: `{}`}, {Tool: "far__put", Args: `{}`}},
		}
	})
}
