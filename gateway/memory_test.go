package gateway_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/internal/memory"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const (
	mib       = 1 << 20
	pastShare = "your other requests are using your share of the gateway's memory"
)

// A memoryRig refuses where the gateway would wait. Its tool big__read answers with 1 MiB.
type memoryRig struct {
	*rig
	budget     *memory.Budget
	id, secret string
}

func newMemoryRig(t *testing.T, tools ...*tool.Tool) memoryRig {
	t.Parallel()
	big := counted("big__read", tool.Read, tool.Step{}, func(context.Context, tool.Scope) error { return nil })
	tools = append(tools, newTool("small__echo", tool.Read, echoArgs), big)
	r := memoryRig{rig: newRig(t, store.Config{URL: "sqlite://" + filepath.Join(t.TempDir(), "store.db")}, &storetest.Clock{}, gateway.Config{MetaTool: "meta"}, tools...)}
	r.budget = r.gateway.WaitForMemory(0)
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
// It returns the one that fills the share.
func (r memoryRig) leave(credential string, bytes int) (last *memory.Claim) {
	for _, held := range []int{40 * mib, 32*mib - bytes} {
		_, claim, err := r.budget.Open(r.Context(), credential)
		r.must(err)
		r.Cleanup(claim.Close)
		r.must(claim.Reserve(r.Context(), held-claim.Held()))
		last = claim
	}
	return last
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

func TestAReadIsRefusedForItsAnswer(t *testing.T) {
	r := newMemoryRig(t)
	r.leave(r.id, mib)
	r.contains(r.call(r.secret, "big__read", `{}`).body, pastShare, `"isError":true`, "auditId")
	r.want(r.rest("big/read", `{}`), http.StatusServiceUnavailable)
}

// counted is a tool that answers with 1 MiB. Each run of it calls ran.
func counted(name string, kind tool.Kind, step tool.Step, ran func(context.Context, tool.Scope) error) *tool.Tool {
	step.Run = func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		return tool.Result{JSON: []byte(`{"text":"` + strings.Repeat("x", mib) + `"}`)}, ran(ctx, scope)
	}
	return newTool(name, kind, func(context.Context, tool.Call) (tool.Step, error) { return step, nil })
}

func TestAWriteInTheStoreCommitsOnlyWithRoomForItsAnswer(t *testing.T) {
	runs := 0
	r := newMemoryRig(t, counted("keep", tool.Write, tool.Step{InStore: true}, func(ctx context.Context, scope tool.Scope) error {
		runs++
		_, err := scope.Tx.Exec(ctx, `INSERT INTO kept VALUES (1)`)
		return err
	}))
	r.exec(`CREATE TABLE kept (n int)`)
	want := func(wantRuns, wantRows int) {
		t.Helper()
		var rows int
		if r.must(r.store.QueryRow(t.Context(), `SELECT count(*) FROM kept`).Scan(&rows)); runs != wantRuns || rows != wantRows {
			t.Fatalf("%d runs have left %d rows", runs, rows)
		}
	}
	r.leave(r.id, mib)
	r.contains(r.call(r.secret, "keep", `{}`).body, pastShare, "nothing was changed", "auditId")
	want(1, 0)

	// With patience, it holds no transaction while it waits, and runs again once there is room.
	r.budget = r.gateway.WaitForMemory(time.Hour)
	r.handler = r.gateway.Handler()
	others := r.leave(r.id, mib)
	done := make(chan answer)
	go func() { done <- r.call(r.secret, "keep", `{}`) }()
	for !strings.Contains(r.send(httptest.NewRequest(http.MethodGet, "/metrics", nil), "").body, `gatehouse_memory_waits_total{limit="credential"} 1`) {
		runtime.Gosched()
	}
	r.exec(`DELETE FROM kept WHERE n = 0`)
	others.Close()
	if a := <-done; a.Result.IsError || len(a.Result.Structured) < mib {
		t.Errorf("the write got %.200s", a.body)
	}
	want(3, 1)
}

func TestACallThatActsOutsideIsRefusedOnlyBeforeItIsSent(t *testing.T) {
	runs := 0
	ran := func(context.Context, tool.Scope) error { runs++; return nil }
	fetch := counted("fetch", tool.Read, tool.Step{}, ran)
	fetch.Egress = true
	r := newMemoryRig(t, fetch, counted("send", tool.Write, tool.Step{Writes: true}, ran))
	others := r.leave(r.id, mib)
	for _, name := range []string{"fetch", "send"} {
		if a := r.call(r.secret, name, `{}`); a.Result.IsError || len(a.Result.Structured) < mib {
			t.Errorf("%s got %.200s", name, a.body)
		}
	}
	r.must(others.Reserve(t.Context(), mib-100<<10))
	for _, name := range []string{"fetch", "send"} {
		r.contains(r.call(r.secret, name, `{}`).body, pastShare, "auditId")
	}
	if runs != 2 {
		t.Errorf("%d were sent", runs)
	}
}

func TestARunningCallHoldsOnlyWhatItsArgumentsTake(t *testing.T) {
	var held int
	r := newMemoryRig(t, counted("slow", tool.Read, tool.Step{}, func(ctx context.Context, _ tool.Scope) error {
		held = memory.Of(ctx).Held()
		return nil
	}))
	if r.call(r.secret, "slow", `{"a":"[`+strings.Repeat(",", 100_000)+`"}`); held < 100_000 || held > mib {
		t.Errorf("it ran with %d bytes", held)
	}
}

func TestAnApproverNeedsRoomOnlyForThePlansThatThereAre(t *testing.T) {
	r := newMemoryRig(t)
	id, secret := r.issue("owner", "test.user")
	r.exec(`UPDATE credentials SET kind = $1 WHERE id = $2`, string(identity.APILogin), id)
	r.leave(id, 100<<10)
	r.want(r.send(httptest.NewRequest(http.MethodGet, "/api/plans", nil), secret), http.StatusOK)
}

func TestAnExportTakesSmallerPagesWhenOneIsTooLarge(t *testing.T) {
	const records = 150
	meta := newTool("meta", tool.Read, func(context.Context, tool.Call) (tool.Step, error) {
		return tool.Step{Run: func(context.Context, tool.Scope) (tool.Result, error) {
			return tool.Result{JSON: []byte(`{"value":{"modules":[{"id":"notes","models":[{"name":"note","commands":["list"],` +
				`"fields":[{"name":"title","kind":"text","sight":"clear"}]}]}]}}`)}, nil
		}}, nil
	})
	var limits []int
	list := newTool("note__list", tool.Read, func(_ context.Context, call tool.Call) (tool.Step, error) {
		limit, err := strconv.Atoi(fmt.Sprint(call.Args["limit"]))
		return tool.Step{Run: func(ctx context.Context, _ tool.Scope) (tool.Result, error) {
			limits = append(limits, limit)
			if err := tool.MemoryOf(ctx).Reserve(ctx, limit*2*mib); err != nil {
				return tool.Result{}, err
			}
			var page []string
			after := regexp.MustCompile(`n\d+`).FindString(fmt.Sprint(call.Args["filter"]))
			for i := range records {
				if id := fmt.Sprintf("n%03d", i); id > after && len(page) < limit {
					page = append(page, `{"id":"`+id+`","title":"Note"}`)
				}
			}
			return tool.Result{JSON: []byte(`{"value":[` + strings.Join(page, ",") + `]}`)}, nil
		}}, err
	})
	r := newMemoryRig(t, meta, list)
	if rows := strings.Count(r.reader("owner").open("/records/note/export"), ",Note"); rows != records || !strings.HasSuffix(fmt.Sprint(limits), "1000 250 62 62 62]") {
		t.Errorf("%d rows, in pages of %v", rows, limits)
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
