package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// BenchmarkMCP measures whole requests, with their audit rows on SQLite, to
// tools that do no work. cpu-ns/op leaves out the waits for the disk.
func BenchmarkMCP(b *testing.B) {
	const row = `{"id":1042,"name":"Ada Lovelace","city":"London","total":"1815.12","paid":true,"note":"by post"}`
	property := `{"type":"string","description":"` + strings.Repeat("Some words. ", 10) + `"}`
	tools := []*tool.Tool{
		constantTool("small", `{"rows":[`+row+`]}`),
		constantTool("large", `{"rows":[`+strings.Repeat(row+",", 1023)+row+`]}`),
	}
	for i := range 48 {
		listed := constantTool(fmt.Sprint("listed", i), `{}`)
		listed.Description = strings.Repeat("Some words. ", 30)
		listed.Input = fmt.Appendf(nil, `{"type":"object","properties":{"a":%[1]s,"b":%[1]s,"c":%[1]s,"d":%[1]s,"e":%[1]s}}`, property)
		tools = append(tools, listed)
	}
	const arguments = `"arguments":{"sql":"SELECT * FROM orders WHERE id = 1042","intent":"Look up an order"}`
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		for _, request := range []struct{ label, method, name, params string }{
			{"small", "tools/call", "small", `"name":"small",` + arguments},
			{"100KB", "tools/call", "large", `"name":"large",` + arguments},
			{"list50", "tools/list", "", ""},
		} {
			b.Run(revision+"/"+request.label, func(b *testing.B) {
				cfg := store.Config{URL: "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db")}
				r := newRig(b, cfg, &storetest.Clock{}, gateway.Config{RatePerMinute: 1e9}, tools...)
				r.addOwner()
				_, token := r.token(false)
				c := r.connectHTTP(token, revision)
				body, header := c.message("1", request.method, request.params), c.headers(request.method, request.name)
				r.contains(c.post(body, header).Body.String(), `"result"`)

				b.ReportAllocs()
				before := cpuTime(b)
				for b.Loop() {
					req, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, "/mcp", strings.NewReader(body))
					req.Header = header
					response := httptest.ResponseRecorder{} // without a Body, it keeps none
					if r.handler.ServeHTTP(&response, req); response.Code != http.StatusOK {
						b.Fatalf("status %d", response.Code)
					}
				}
				b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N), "cpu-ns/op")
			})
		}
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func constantTool(name, result string) *tool.Tool {
	encoded := json.RawMessage(result)
	return newTool(name, tool.Read, func(context.Context, tool.Call) (tool.Step, error) {
		return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) { return tool.Result{JSON: encoded}, nil }}, nil
	})
}
