package gateway_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	mib       = 1 << 20
	pastShare = "your other requests are using your share of the gateway's memory"
)

// A memoryRig refuses where the gateway would wait. Its tools big__read and big__write answer with 1 MiB.
type memoryRig struct {
	*rig
	budget     *memory.Budget
	id, secret string
}

func newMemoryRig(t *testing.T, tools ...*tool.Tool) memoryRig {
	t.Parallel()
	big := func(writes bool) prepareFunc {
		return func(context.Context, tool.Call) (tool.Step, error) {
			return tool.Step{Writes: writes, Run: func(context.Context, tool.Scope) (tool.Result, error) {
				return tool.Result{JSON: []byte(`{"text":"` + strings.Repeat("x", mib) + `"}`)}, nil
			}}, nil
		}
	}
	tools = append(tools, newTool("small__echo", tool.Read, echoArgs), newTool("big__read", tool.Read, big(false)), newTool("big__write", tool.Write, big(true)))
	r := memoryRig{rig: newRig(t, store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "store.db")}, &storetest.Clock{}, gateway.Config{}, tools...)}
	r.budget = r.gateway.RefuseWithoutWaiting()
	r.handler = r.gateway.Handler()
	r.addOwner()
	r.id, r.secret = r.token(false)
	t.Cleanup(func() {
		if held := r.budget.InUse(); held != 0 {
			t.Errorf("%d bytes were never given back", held)
		}
	})
	return r
}

// leave has other requests of a credential take all that it may have, but for so many bytes.
func (r memoryRig) leave(credential string, bytes int) {
	for _, held := range []int{40 * mib, 32*mib - bytes} {
		_, claim, err := r.budget.Open(r.Context(), credential)
		r.must(err)
		r.Cleanup(claim.Close)
		r.must(claim.Reserve(r.Context(), held-claim.Held()))
	}
}

func (r memoryRig) rest(command, body string) answer {
	return r.send(httptest.NewRequest(http.MethodPost, "/api/"+command, strings.NewReader(body)), r.secret)
}

func TestACredentialPastItsMemoryIsRefusedOnEveryTransport(t *testing.T) {
	r := newMemoryRig(t)
	r.leave(r.id, mib)
	long, dense := `{"a":"`+strings.Repeat("x", mib/2)+`"}`, `{"a":[`+strings.Repeat("{},", 10_000)+`{}]}`
	for _, args := range []string{long, dense} {
		for _, a := range []answer{r.call(r.secret, "small__echo", args), r.rest("small/echo", args)} {
			if r.contains(a.body, pastShare, "nothing was changed"); a.status != http.StatusTooManyRequests || a.header.Get("Retry-After") == "" {
				t.Errorf("got %d, with the headers %v", a.status, a.header)
			}
		}
		stdio := r.connectHTTP(r.secret, statelessRevision).overStdio("7", "tools/call", "", `"name":"small__echo","arguments":`+args)
		r.contains(stdio, pastShare, `"id":7`)
	}
	r.lacks(r.auditLog(), "small__echo")
	r.contains(r.send(httptest.NewRequest(http.MethodGet, "/metrics", nil), "").body, `gatehouse_memory_refusals_total{limit="credential"} 6`)

	r.contains(r.call(r.secret, "small__echo", `{"a":1}`).body, `"isError":false`)
	_, other := r.token(false)
	r.contains(r.call(other, "small__echo", dense).body, `"isError":false`)
}

func TestOnlyAReadIsRefusedForItsAnswer(t *testing.T) {
	r := newMemoryRig(t)
	r.leave(r.id, mib)
	r.contains(r.call(r.secret, "big__read", `{}`).body, pastShare, `"isError":true`, "auditId")
	r.want(r.rest("big/read", `{}`), http.StatusServiceUnavailable)
	if a := r.call(r.secret, "big__write", `{}`); a.Result.IsError || len(a.Result.Structured) < mib {
		t.Errorf("the write got %.200s", a.body)
	}
}

func TestABatchCountsTheAnswersThatItHolds(t *testing.T) {
	r := newMemoryRig(t)
	c := r.connectHTTP(r.secret, "2025-03-26")
	r.leave(r.id, 5*mib)
	var calls []string
	for i := range 8 {
		calls = append(calls, c.message(fmt.Sprint(i), "tools/call", `"name":"big__read"`))
	}
	var answers []answer
	r.must(json.Unmarshal(c.post("["+strings.Join(calls, ",")+"]", c.headers("", "")).Body.Bytes(), &answers))
	if len(answers) != 8 || len(answers[0].Result.Structured) < mib {
		t.Fatalf("%d answers, of which the first is not whole", len(answers))
	}
	r.contains(fmt.Sprintf("%.500s%s", answers[7].Result.Structured, answers[7].Error.Message), pastShare)
}

func TestWhatTokensStandForIsCounted(t *testing.T) {
	r := newMemoryRig(t, newTool("tokens", tool.Read, func(ctx context.Context, call tool.Call) (tool.Step, error) {
		_, _, err := call.Vault.Restore(ctx, call.Text("text"))
		return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
			long := `{"a":"` + strings.Repeat("x", 10_000) + `"}`
			return tool.Result{JSON: []byte(long), Personal: []tool.Span{{Start: len(`{"a":`), End: len(long) - 1, Field: "note"}}}, nil
		}}, err
	}))
	r.contains(r.call(r.secret, "tokens", `{}`).body, "NOTE_1")
	r.leave(r.id, mib)
	r.lacks(r.call(r.secret, "tokens", `{"text":"NOTE_1"}`).body, pastShare)
	r.contains(r.call(r.secret, "tokens", `{"text":"`+strings.Repeat("NOTE_1 ", 100)+`"}`).body, pastShare)
}

// A watchedWriter notes what is reserved while the answer is written.
type watchedWriter struct {
	*httptest.ResponseRecorder
	budget *memory.Budget
	held   int
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.held = w.budget.InUse()
	return w.ResponseRecorder.Write(p)
}

func TestAnAnswerIsCountedUntilItIsRead(t *testing.T) {
	r := newMemoryRig(t)
	c := r.connectHTTP(r.secret, statelessRevision)
	for path, body := range map[string]string{"/api/big/read": "{}", "/mcp": c.message("1", "tools/call", `"name":"big__read"`)} {
		request, w := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), &watchedWriter{ResponseRecorder: httptest.NewRecorder(), budget: r.budget}
		request.Header = c.headers("tools/call", "big__read")
		if r.handler.ServeHTTP(w, request); w.held < mib || w.held > 3*mib {
			t.Errorf("%s: %d bytes are counted for an answer of %d", path, w.held, w.Body.Len())
		}
	}
}

func TestAPageCountsAgainstItsSignIn(t *testing.T) {
	r := newMemoryRig(t)
	owner := r.reader("owner")
	var id string
	r.must(r.store.QueryRow(t.Context(), `SELECT id FROM credentials WHERE id <> $1`, r.id).Scan(&id))
	r.leave(id, mib)
	owner.open("/security")

	request, response := httptest.NewRequest(http.MethodPost, "/signout", strings.NewReader("a="+strings.Repeat("x", mib/2))), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.AddCookie(owner.cookie)
	if r.handler.ServeHTTP(response, request); response.Code != http.StatusTooManyRequests {
		t.Errorf("got %d", response.Code)
	}
	r.contains(response.Body.String(), "Your other requests are using your share")
}

func TestTheLogKeepsOnlyTheStartOfADeniedCall(t *testing.T) {
	r := newMemoryRig(t, newTool("judge", tool.Read, func(ctx context.Context, call tool.Call) (tool.Step, error) {
		step, err := echoArgs(ctx, call)
		sql := call.Text("sql")
		step.Facts = tool.Facts{Attempt: map[string]any{"sql_raw": sql, "params": []any{1, sql}}, Intent: sql, Tables: strings.Fields(sql)}
		if call.Args["deny"] == true {
			step.Denial = &tool.Denial{Rule: "test", Reason: "it says " + sql}
		}
		return step, err
	}))
	sql := "DELETE" + strings.Repeat(" from", 100_000)
	var denied struct{ AuditID string }
	r.must(json.Unmarshal(r.call(r.secret, "judge", `{"deny":true,"sql":"`+sql+`"}`).Result.Structured, &denied))
	log, sum := r.auditLog(), fmt.Sprintf("%x", sha256.Sum256([]byte(sql)))
	if r.contains(log, sql[:4000], sum, `"params":[1]`, `"policy_rule":"test"`); len(log) > 30_000 {
		t.Errorf("the log has %d bytes", len(log))
	}
	root := r.administrator()
	r.contains(root.text("/audit/rows/"+denied.AuditID), "keeps only the start of the statement. The whole has 500006 bytes, and the SHA-256 "+sum)
	r.contains(root.export("", "detail"), "(cut from 500006 bytes)")

	r.call(r.secret, "judge", `{"sql":"`+sql[:20_000]+`."}`)
	if whole := strings.Count(r.auditLog(), sql[:20_000]+"."); whole < 4 {
		t.Errorf("an allowed call's text is whole in %d places", whole)
	}
}
