package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// newTeamSite has an empty Postgres store.
func newTeamSite(t *testing.T, env ...string) *site {
	t.Helper()
	return newSite(t, "GATEHOUSE_DB="+storetest.Database(t), "GATEHOUSE_SECRET_KEY="+strings.Repeat("7", 64)).with(env...)
}

// serveAtOnce starts n servers before it waits for any.
func (s *site) serveAtOnce(n int) (servers []*server) {
	s.t.Helper()
	for range n {
		servers = append(servers, s.launch())
	}
	for _, srv := range servers {
		srv.awaitListening()
	}
	return servers
}

// A balancer is a round-robin proxy. Its server has no process of its own.
type balancer struct {
	*server
	replicas []*server

	mu       sync.Mutex
	rotation []*server
}

// balance starts n replicas, whose public address is the proxy's.
func (s *site) balance(n int) *balancer {
	s.t.Helper()
	b := &balancer{}
	// No idle connection may hold up a replica's shutdown.
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: &http.Transport{DisableKeepAlives: true}, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimPrefix(b.next().url, "http://")
		r.SetXForwarded()
	}})
	s.t.Cleanup(proxy.Close)
	b.server = &server{site: s, url: proxy.URL, client: &http.Client{Timeout: patience, Transport: proxy.Client().Transport}}
	b.url = b.byName()
	b.replicas = s.with("GATEHOUSE_PUBLIC_URL=" + b.url).serveAtOnce(n)
	b.route(b.replicas...)
	return b
}

// route sends the requests from now on to these servers, in turn.
func (b *balancer) route(to ...*server) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rotation = slices.Clone(to)
}

func (b *balancer) next() *server {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.rotation[0]
	b.rotation = append(b.rotation[1:], first)
	return first
}

// awaitPlan returns once a plan__get has begun that waits as long as it may.
func (a agent) awaitPlan(id string) <-chan reply {
	t := a.server.t
	t.Helper()
	rows := func() int { return strings.Count(a.server.auditLog().String(), `"ATTEMPTED"`) }
	before := rows()
	done := a.start(t.Context(), request("wait", "tools/call", object{"name": "plan__get", "arguments": object{"id": id, "wait_seconds": 50}}))
	eventually(t, "the wait is recorded", func() bool { return rows() > before })
	return done
}
