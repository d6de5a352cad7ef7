package gateway_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestLastEventIDIsIgnored(t *testing.T) {
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		for _, revision := range mcpRevisions {
			c := r.connectHTTP(token, revision)
			for _, method := range []string{"tools/call", "tools/list"} {
				body, header := c.message("1", method, `"name":"one"`), c.headers(method, "one")
				want := c.post(body, header).Body.String()
				header.Set("Last-Event-ID", "7")
				if got := c.post(body, header); got.Code != http.StatusOK || got.Body.String() != want {
					r.Errorf("%s %s: %d %s, want %s", revision, method, got.Code, got.Body, want)
				}
			}
		}
	}, constantTool("one", `{"n":1}`))
}

func TestTheStatelessRevisionIgnoresASessionID(t *testing.T) {
	eachRig(t, func(r *rig) {
		_, token := r.token(false)
		_, otherToken := r.token(false)
		c, own, other := r.connectHTTP(token, statelessRevision), r.connectHTTP(token, "2025-11-25"), r.connectHTTP(otherToken, "2025-11-25")
		for _, id := range []string{own.session, other.session, "unknown"} {
			header := c.headers("tools/call", "one")
			header.Set("Mcp-Session-Id", id)
			got := c.post(c.message("1", "tools/call", `"name":"one"`), header)
			if got.Code != http.StatusOK || got.Header().Get("Mcp-Session-Id") != "" {
				r.Errorf("with the session %s: %d %v %s", id, got.Code, got.Header(), got.Body)
			}
			for _, method := range []string{http.MethodGet, http.MethodDelete} {
				req := httptest.NewRequest(method, "/mcp", nil)
				req.Header = header
				if status := r.send(req, token).status; status != http.StatusMethodNotAllowed {
					r.Errorf("%s with the session %s: %d", method, id, status)
				}
			}
		}
		r.contains(own.overHTTP("1", "ping", "", ""), `"result":{}`)
	}, constantTool("one", `{"n":1}`))
}
