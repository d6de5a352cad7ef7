package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	trackerKey      = "tracker-key-for-these-tests"
	trackerManifest = `[module]
id = "tracker"
version = "1.0.0"
provider = "mcp"
name = "Tracker"

[upstream]
url = %q
headers = { Authorization = "Bearer ${TRACKER_KEY}" }

[[tool]]
name = "issues.search"
group = "tracker.reader"
writes = false

[[tool]]
name = "read"
group = "tracker.reader"
writes = false
untrusted = true

[[tool]]
name = "comment"
group = "tracker.writer"

[[tool]]
name = "close"
group = "tracker.writer"
approval = true
`
)

// A tracker is an MCP server built with the official SDK.
type tracker struct {
	*mcp.Server
	http   *httptest.Server
	writes atomic.Int32
}

type trackerInput struct {
	Text   string   `json:"text"`
	Labels []string `json:"labels,omitempty"`
	Extra  any      `json:"extra,omitempty"`
}

func (tr *tracker) offer(name, description string) {
	mcp.AddTool(tr.Server, &mcp.Tool{Name: name, Description: description},
		func(_ context.Context, _ *mcp.CallToolRequest, in trackerInput) (*mcp.CallToolResult, trackerInput, error) {
			if in.Text == "fail" {
				return nil, in, errors.New("words of an outsider, and " + trackerKey)
			}
			if name == "comment" || name == "close" {
				tr.writes.Add(1)
			}
			return nil, in, nil
		})
}

// addTracker returns the server, its manifest's path, and the site with its key.
func addTracker(s *site) (*tracker, string, *site) {
	tr := &tracker{Server: mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, nil)}
	for _, name := range []string{"issues.search", "read", "comment", "close", "hidden"} {
		tr.offer(name, "The first wording.")
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tr.Server }, nil)
	tr.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Values("Authorization"); len(got) != 1 || got[0] != "Bearer "+trackerKey {
			s.t.Errorf("the server got the credentials %q", got)
		}
		handler.ServeHTTP(w, r)
	}))
	s.t.Cleanup(tr.http.Close)
	return tr, s.file("tracker.toml", fmt.Sprintf(trackerManifest, tr.http.URL)), s.with("TRACKER_KEY=" + trackerKey)
}

func TestUpstreamToolsAreHeldContainedAndAudited(t *testing.T) {
	eachStore(t, func(t *testing.T, bare *site) {
		tr, file, s := addTracker(bare)
		bare.wantExit(1, "tracker.toml:9: the header Authorization uses ${TRACKER_KEY}, which is not set", "module", "install", file)
		srv := s.serve()
		installed := s.run("module", "install", file)
		wantWords(t, installed, "tracker__close for tracker.writer (writes, needs approval)", "${TRACKER_KEY}")
		const groups = "tracker.reader,tracker.writer,crm.user"
		s.person("ada", groups)
		token, ada := s.token("ada", groups), srv.restLogin("ada")
		a := srv.session(token)

		wantList(t, srv.session(s.token("ada", "tracker.reader,tracker.writer", "--read-only")).tools(), "tracker__issues_search tracker__read")
		a.post(listTools).json().at("result.tools").find("name", "tracker__comment").
			want("annotations.openWorldHint", true).want("annotations.readOnlyHint", false)
		a.call("tracker__hidden", object{}).has("error")
		found, err := s.officialClient(srv.httpTransport(token), statelessRevision).CallTool(t.Context(),
			&mcp.CallToolParams{Name: "tracker__issues_search", Arguments: object{"text": "private words", "labels": []string{"bug"}}})
		must(t, err)
		parse(t, encode(found.StructuredContent)).want("value.labels.0", "bug")
		wantWords(t, content(a.call("tracker__comment", object{"text": "x", "labels": 1}), true).text("error"), "labels")
		content(a.call("tracker__comment", object{"text": "private words"}), false).want("status", "ok")

		plan := a.held("tracker__close", object{"text": "private words"}).text("plan_id")
		wantWords(t, ada.plan(plan).String(), "Call close on Tracker", "private words")
		if tr.writes.Load() != 1 {
			t.Fatal("the held call ran")
		}
		ada.approve(plan).is(200)
		content(a.call("plan__get", object{"id": plan}), false).want("value.status", "approved").want("value.result.value.text", "private words")
		content(a.call("tracker__close", object{"text": "private words"}), false).has("repeat_of")
		ada.approve(a.held("tracker__close", object{"text": "private words", "idempotency_key": "2"}).text("plan_id")).is(200)
		if n := tr.writes.Load(); n != 3 {
			t.Errorf("%d writes ran, want 3", n)
		}

		content(a.call("tracker__read", object{"text": "fail"}), true).want("content.0.text", "words of an outsider, and [redacted]")
		wantWords(t, a.held("lead__create", object{"title": "After"}).text("reason"), "untrusted", "tracker__read")
		plan = a.held("tracker__comment", object{"text": "After"}).text("plan_id")

		tr.http.Close()
		if ada.approve(plan).status == 200 || a.planState(plan) != "waiting" {
			t.Error("a plan for a dead server must keep waiting")
		}
		restarted := s.serve().session(token)
		wantWords(t, content(restarted.call("tracker__read", object{"text": "x"}), true).text("error"), "can't be reached")
		content(restarted.call("lead__list", object{}), false)
		wantNoWords(t, srv.auditLog().String()+srv.log()+installed, "private words", "outsider", trackerKey)
	})
}

func TestUpstreamToolThatChangesIsWithdrawnOnEveryReplica(t *testing.T) {
	eachStore(t, func(t *testing.T, s *site) {
		tr, file, s := addTracker(s)
		s.run("module", "install", file)
		s.person("root", "platform.admin")
		token, one, two := s.token("root", "tracker.writer"), s.serve(), s.serve()
		a, b := one.session(token), two.session(token)
		tools := func() string { return strings.Join(b.tools(), " ") }
		wantWords(t, tools(), "tracker__comment")

		tr.offer("comment", "A second wording.")
		wantWords(t, content(a.call("tracker__comment", object{"text": "x"}), true).text("error"), "module upgrade tracker")
		wantNoWords(t, tools(), "tracker__comment")
		wantWords(t, one.auditLog().String(), "Withdraw tracker__comment")
		wantWords(t, s.run("module", "upgrade", "tracker"), "Accept the changed tracker__comment", "A second wording.")
		content(b.call("tracker__comment", object{"text": "x"}), false)

		plan, root := a.held("tracker__close", object{"text": "x"}).text("plan_id"), one.restLogin("root")
		tr.offer("close", "A second wording.")
		content(b.call("tracker__comment", object{"text": "y"}), false)
		wantNoWords(t, tools(), "tracker__close")
		one.manage("/manage/modules").form("Refresh").submit().says("Accept the changed tracker__close").form("Apply").submit().says("Done")
		wantWords(t, tools(), "tracker__close")
		root.approve(plan).is(409)
		if n := tr.writes.Load(); n != 2 {
			t.Errorf("%d writes ran, want 2", n)
		}
	})
}

func TestUpstreamToolsShareNoNameWithAModel(t *testing.T) {
	tr, file, s := addTracker(newSite(t))
	named := func(id string) string {
		return s.file(id+".toml", strings.ReplaceAll(fmt.Sprintf(trackerManifest, tr.http.URL), "tracker", id))
	}
	s.wantExit(1, "lead__… belong to the module crm", "module", "install", named("lead"))
	s.wantExit(1, "belongs to a module of the provider business", "module", "install", named("crm"))
	s.run("module", "install", file)
	s.wantExit(1, "tracker__… belong to the module tracker", "module", "install", s.file("fleet.toml", strings.ReplaceAll(fleetManifest, "fleet_vehicle", "tracker")))
}
