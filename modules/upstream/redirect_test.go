package upstream

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/gatehouse/gatehouse/gateway/registry"
)

func TestARedirectIsFollowedOnlyOnTheSameOrigin(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		r := newRig(t, &mcp.StreamableHTTPOptions{Stateless: stateless})
		var redirects atomic.Int32
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			redirect := func(to string, status int) {
				redirects.Add(1)
				http.Redirect(w, req, to, status)
			}
			switch req.URL.Path {
			case "/mcp":
				redirect("/mcp/", http.StatusTemporaryRedirect)
			case "/old":
				redirect("http://"+req.Host+"/mcp", http.StatusPermanentRedirect)
			case "/away":
				redirect(r.http.URL+"/there?key=private", http.StatusTemporaryRedirect)
			case "/found":
				redirect("/mcp/", http.StatusFound)
			case "/loop":
				redirect("/loop", http.StatusTemporaryRedirect)
			default:
				r.ServeHTTP(w, req)
			}
		}))
		t.Cleanup(front.Close)
		upgrade := func(path string) error {
			_, err := r.modules.Upgrade(t.Context(), "ada", registry.Source{Name: "far.toml", Text: fmt.Sprintf(farManifest, front.URL+path, "1m")})
			return err
		}

		for _, path := range []string{"/mcp", "/old"} {
			r.must(upgrade(path))
			_, err := r.call("get", nil)
			r.must(err)
			r.calls.Store(0)
			redirects.Store(0)
			if _, err = r.call("put", nil); err != nil || r.calls.Load() != 1 || redirects.Load() != 0 {
				t.Errorf("%s: %v, after %d calls and %d redirects", path, err, r.calls.Load(), redirects.Load())
			}
		}
		for path, target := range map[string]string{"/away": r.http.URL + "/there", "/found": front.URL + "/mcp/", "/loop": front.URL + "/loop"} {
			if err := upgrade(path); err == nil || !strings.Contains(err.Error(), "a redirect to "+target+", which") {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
