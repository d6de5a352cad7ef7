package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWebhookSecretChecksTheMessagesOfEveryReplica(t *testing.T) {
	t.Parallel()
	messages := make(chan reply, 8)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		messages <- reply{t: t, header: r.Header, body: string(body), err: err}
	}))
	t.Cleanup(receiver.Close)
	s := newTeamSite(t, "GATEHOUSE_WEBHOOK_URL="+receiver.URL)
	token, secret := s.member("root", "platform.admin"), strings.TrimSuffix(s.run("webhook-secret"), "\n")

	for i, replica := range s.serveAtOnce(2) {
		plan := replica.session(token).held("user_account__add", object{"id": fmt.Sprint("clerk", i), "groups": []string{"crm.user"}})
		eventually(t, "the message arrives", func() bool { return len(messages) > 0 })
		message := <-messages
		message.json().want("plan_id", plan.text("plan_id"))
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(message.header.Get("X-Gatehouse-Timestamp") + "." + message.body))
		wantList(t, message.header.Values("X-Gatehouse-Signature"), fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}

	wantNoWords(t, newSite(t).run("webhook-secret"), secret)
	const chosen = "a-secret-that-the-operator-chose-for-it"
	if got := s.with("GATEHOUSE_WEBHOOK_SECRET=" + chosen).run("webhook-secret"); got != chosen+"\n" {
		t.Errorf("got %q, want the setting", got)
	}
}
