package gateway_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestTheWebhookIsSignedImpersonalAndRetriedFromTheStore(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		t.Parallel()
		type message struct {
			http.Header
			body string
		}
		messages := make(chan message, 16)
		hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body) // a short body fails the signature
			messages <- message{req.Header, string(body)}
			if req.URL.Path == "/down" {
				w.WriteHeader(http.StatusBadGateway)
			}
		}))
		t.Cleanup(hook.Close)
		b := newBank(t, cfg, gateway.Config{WebhookURL: hook.URL + "/down", WebhookSecret: "chosen"})
		plan := b.hold("bank__wire", `{"to":"Ada","intent":"for Ada"}`)
		receive := func(secret string, now time.Time, thenUntil string) {
			m := <-messages
			mac := hmac.New(sha256.New, []byte(secret))
			fmt.Fprintf(mac, "%d.%s", now.Unix(), m.body)
			same(b.rig, m.Get("X-Gatehouse-Timestamp"), fmt.Sprint(now.Unix()))
			same(b.rig, m.Get("X-Gatehouse-Signature"), fmt.Sprintf("sha256=%x", mac.Sum(nil)))
			b.contains(answer{body: m.body}.field("text"), "http://gatehouse.test/approvals/"+plan)
			b.lacks(m.body, "Ada")
			b.lacks(m.body, "owner")
			for b.count("plans WHERE "+thenUntil) == 0 {
				runtime.Gosched()
			}
		}
		receive("chosen", b.clock.Now(), fmt.Sprint("notify_at = ", b.clock.Now().Add(2*time.Second).UnixMilli()))

		// Only the second gateway's clock reaches the retry.
		later := &storetest.Clock{}
		later.Advance(2 * time.Second)
		b.start(t, later, gateway.Config{WebhookURL: hook.URL})
		receive(gateway.DefaultWebhookSecret(b.store), later.Now(), "notify_at = 0")
		same(b.rig, b.count("plans WHERE notify_tries = 2"), 1)
	})
}
