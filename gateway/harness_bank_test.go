package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

const day = 24 * time.Hour

// A bank is a rig with tools that pay. bank__book writes to the store, and
// bank__wire to an outside system. Both are held. bank__tip is not.
type bank struct {
	*rig
	cfg     store.Config
	catalog atomic.Pointer[tool.Catalog]

	// The agent belongs to owner. The approver is a person in bank.approver.
	agentID, agent, approver string

	wired   atomic.Int64
	version atomic.Int64 // of the data that an effect is worked out on
	closed  atomic.Bool  // payments are denied
	running func() error // is called within each payment
}

func (*bank) Name() string                                     { return "bank" }
func (b *bank) Catalog(context.Context) (*tool.Catalog, error) { return b.catalog.Load(), nil }

func eachBank(t *testing.T, settings gateway.Config, test func(b *bank)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) { test(newBank(t, cfg, settings)) })
}

func newBank(t testing.TB, cfg store.Config, settings gateway.Config) *bank {
	b := &bank{cfg: cfg, running: func() error { return nil }}
	b.catalog.Store(b.offer(func(*tool.Tool) bool { return true }))
	b.rig = b.start(t, &storetest.Clock{}, settings)
	b.addOwner()
	b.exec(`CREATE TABLE ledger (payee TEXT)`)
	b.agentID, b.agent = b.issue("owner", "test.user")
	b.approver = b.person("ann", "bank.approver")
	return b
}

// start adds a gateway on the bank's store.
func (b *bank) start(t testing.TB, clock *storetest.Clock, settings gateway.Config) *rig {
	settings.Providers, settings.LocalURL, settings.RatePerMinute = []tool.Provider{b}, "http://gatehouse.test", 1e9
	return newRig(t, b.cfg, clock, settings, newTool("help__read", tool.Read, readTicket), newTool("help__names", tool.Read, listNames),
		newTool("help__restore", tool.Read, restoreText), newTool("help__echo", tool.Read, echoArgs))
}

func (b *bank) offer(keep func(*tool.Tool) bool) *tool.Catalog {
	catalog := &tool.Catalog{Groups: []tool.Group{{Name: "bank.approver"}, {Name: tool.UnmaskedGroup}}}
	for name, adjust := range map[string]func(*tool.Step){
		"bank__book":  func(s *tool.Step) { s.InStore = true },
		"bank__wire":  func(*tool.Step) {},
		"bank__tip":   func(s *tool.Step) { s.Hold = nil },
		"bank__blind": func(s *tool.Step) { s.Preview = nil },
		"bank__reply": func(s *tool.Step) { s.Untrusted = "ticket.body" },
	} {
		t := newTool(name, tool.Write, func(ctx context.Context, call tool.Call) (tool.Step, error) {
			step, err := b.pay(ctx, call)
			adjust(&step)
			return step, err
		})
		if keep(t) {
			catalog.Tools = append(catalog.Tools, t)
		}
	}
	return catalog
}

func (b *bank) pay(ctx context.Context, call tool.Call) (tool.Step, error) {
	payee, _, err := call.Vault.Restore(ctx, call.Text("to"))
	if b.closed.Load() {
		return tool.Step{Denial: &tool.Denial{Rule: "closed", Reason: "the bank is closed"}}, nil
	}
	return tool.Step{
		Writes: true, Hold: &tool.Hold{Rule: "payment", Reason: "payments need approval"}, Approvers: []string{"bank.approver"},
		Facts: tool.Facts{Intent: call.Text("intent")},
		Preview: func(context.Context) (tool.Effect, error) {
			if payee == "nobody" {
				return tool.Effect{}, &tool.Error{Class: "not_found", Message: "there is no such payee"}
			}
			return tool.Effect{
				Summary: "Pay " + payee, Witness: fmt.Sprint(b.version.Load()),
				Sample: &tool.Table{Columns: []string{"balance"}, Rows: [][]string{{"balance-4711"}}},
			}, nil
		},
		Run: func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
			if scope.Tx != nil {
				if _, err := scope.Tx.Exec(ctx, `INSERT INTO ledger (payee) VALUES ($1)`, payee); err != nil {
					return tool.Result{}, err
				}
			}
			if err := b.running(); err != nil {
				return tool.Result{}, err
			}
			if scope.Tx == nil {
				b.wired.Add(1)
			}
			return names(payee), nil
		},
	}, err
}

// names is {"names":[…]}, each of them personal.
func names(values ...string) tool.Result {
	result := tool.Result{JSON: []byte(`{"names":[`)}
	for i, value := range values {
		if i > 0 {
			result.JSON = append(result.JSON, ',')
		}
		start := len(result.JSON)
		result.JSON = append(result.JSON, marshal(value)...)
		result.Personal = append(result.Personal, tool.Span{Start: start, End: len(result.JSON), Field: "name"})
	}
	result.JSON = append(result.JSON, "]}"...)
	return result
}

func marshal(v any) string {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

func (b *bank) wantPaid(want int64) {
	b.Helper()
	same(b.rig, b.count("ledger")+b.wired.Load(), want)
}

// hold makes a call that must be held, and returns its plan's id.
func (b *bank) hold(name, args string) string {
	b.Helper()
	a := b.call(b.agent, name, args)
	if a.Result.IsError || a.field("status") != "approval_required" {
		b.Fatalf("not held: %s", a.body)
	}
	return a.field("plan_id")
}

func (b *bank) approve(plan string) answer { return b.post(b.approver, "/api/approve/"+plan, "") }

// outcome is what the agent learns of a plan.
func (b *bank) outcome(plan string) string {
	return string(b.call(b.agent, "plan__get", `{"id":"`+plan+`"}`).Result.Structured)
}

// field reads a text member of a tool's result, or of a REST answer.
func (a answer) field(name string) string {
	raw := a.Result.Structured
	if raw == nil {
		raw = []byte(a.body)
	}
	var members map[string]any
	_ = json.Unmarshal(raw, &members) // then every member is missing
	text, _ := members[name].(string)
	return text
}

func (r *rig) post(token, path, body string) answer {
	return r.send(httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), token)
}

func (r *rig) get(token, path string) answer {
	return r.send(httptest.NewRequest(http.MethodGet, path, nil), token)
}

func (r *rig) want(a answer, status int, texts ...string) {
	r.Helper()
	if a.status != status {
		r.Errorf("got %d, want %d: %s", a.status, status, a.body)
	}
	r.contains(a.body, texts...)
}

func same[T comparable](r *rig, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("got %v, want %v", got, want)
	}
}

func (r *rig) exec(statement string, args ...any) {
	r.Helper()
	_, err := r.store.Exec(r.Context(), statement, args...)
	r.must(err)
}

func (r *rig) count(from string) (n int64) {
	r.Helper()
	r.must(r.store.QueryRow(r.Context(), `SELECT count(*) FROM `+from).Scan(&n))
	return n
}

func (r *rig) sweep() { r.must(r.gateway.Sweep(r.Context())) }

func (r *rig) issue(user string, scopes ...string) (id, secret string) {
	r.write(func(tx *store.Tx) error {
		c, s, err := r.identity.CreateToken(r.Context(), tx, identity.Operator, identity.TokenRequest{User: user, Scopes: scopes, Lifetime: 90 * day})
		id, secret = c.ID, s
		return err
	})
	return id, secret
}

// signIn gives a person's token, without the cost of hashing a password.
func (r *rig) signIn(user string) string {
	id, secret := r.issue(user, "test.user")
	r.exec(`UPDATE credentials SET kind = $1 WHERE id = $2`, string(identity.APILogin), id)
	return secret
}

func (r *rig) person(user string, groups ...string) string {
	r.write(func(tx *store.Tx) error {
		return r.identity.AddUser(r.Context(), tx, identity.Operator, user, groups, "")
	})
	return r.signIn(user)
}

func (r *rig) setOwnerGroups(groups ...string) {
	r.write(func(tx *store.Tx) error {
		return r.identity.SetGroups(r.Context(), tx, identity.Operator, "owner", groups)
	})
}
