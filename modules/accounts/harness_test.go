package accounts_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/accounts"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const password = "a password for these tests"

// A firm is a gateway with two administrators. agent is a token of the user
// "owner", and approver is the login of the user "approver".
type firm struct {
	t               *testing.T
	store           *store.Store
	people          *identity.Service
	provider        *accounts.Provider
	handler         http.Handler
	agent, approver string
}

func eachFirm(t *testing.T, test func(*testing.T, *firm)) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		f := &firm{t: t, store: storetest.Open(t, cfg)}
		f.people = identity.New(f.store)
		f.provider = accounts.New(f.store, f.people)
		g, err := gateway.New(t.Context(), gateway.Config{Store: f.store, Identity: f.people, Providers: []tool.Provider{f.provider}})
		must(t, err)
		t.Cleanup(func() { must(t, g.Close()) })
		f.handler = g.Handler()

		hash, err := f.people.HashPassword(t.Context(), password)
		must(t, err)
		for _, name := range []string{"owner", "approver"} {
			f.write(func(tx *store.Tx) error {
				return f.people.AddUser(t.Context(), tx, identity.Operator, name, []string{tool.AdminGroup}, hash)
			})
		}
		f.agent, f.approver = f.token("owner", tool.AdminGroup), f.login("approver", password).is(200).Token
		test(t, f)
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *firm) write(change func(*store.Tx) error) {
	f.t.Helper()
	must(f.t, f.store.Write(f.t.Context(), change))
}

func (f *firm) token(user, scope string) (secret string) {
	f.write(func(tx *store.Tx) (err error) {
		_, secret, err = f.people.CreateToken(f.t.Context(), tx, user, identity.TokenRequest{User: user, Scopes: []string{scope}, Lifetime: time.Hour})
		return err
	})
	return secret
}

type reply struct {
	t      *testing.T
	status int
	body   string

	PlanID      string `json:"plan_id"`
	Token, Link string
}

func (f *firm) send(method, path, token, body string) reply {
	f.t.Helper()
	request := httptest.NewRequestWithContext(f.t.Context(), method, "http://localhost"+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	recorder := httptest.NewRecorder()
	f.handler.ServeHTTP(recorder, request)
	r := reply{t: f.t, status: recorder.Code, body: recorder.Body.String()}
	must(f.t, json.Unmarshal(recorder.Body.Bytes(), &r))
	return r
}

func (f *firm) login(name, password string) reply {
	return f.send("POST", "/api/auth/login", "", `{"username":"`+name+`","password":"`+password+`"}`)
}

func (f *firm) call(token, command, args string) reply {
	return f.send("POST", "/api/user_account/"+command, token, args)
}

func (f *firm) propose(command, args string) (plan string) {
	f.t.Helper()
	return f.call(f.agent, command, args).is(202).PlanID
}

func (f *firm) show(plan string) reply { return f.send("GET", "/api/plans/"+plan, f.approver, "") }
func (f *firm) approve(plan string) reply {
	return f.send("POST", "/api/approve/"+plan, f.approver, "")
}

func (f *firm) outcome(plan string) reply {
	return f.send("POST", "/api/plan/get", f.agent, `{"id":"`+plan+`"}`)
}

func (f *firm) auditLog() string {
	events, err := f.store.EventsSince(f.t.Context(), "0", 1000)
	must(f.t, err)
	text, err := json.Marshal(events)
	must(f.t, err)
	return string(text)
}

// is wants a status, and these words in the body.
func (r reply) is(status int, words ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("got status %d, want %d: %s", r.status, status, r.body)
	}
	wantWords(r.t, r.body, words...)
	return r
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %s in %s", word, text)
		}
	}
}
