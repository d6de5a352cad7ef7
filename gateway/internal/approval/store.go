package approval

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/screen"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// ErrNoPlan is a plan that does not exist, or is not the caller's business.
var ErrNoPlan = errors.New("there is no such plan, or it is not yours to see")

// Config is what a PlanStore needs.
type Config struct {
	Store *store.Store
	Log   *slog.Logger

	// BaseURL starts review links. It never comes from a request, as the links
	// go to people who trust them.
	BaseURL string

	// WebhookURL, if set, is told of each new plan, under WebhookSecret.
	WebhookURL, WebhookSecret string
}

// A PlanStore holds the plans. It is safe for concurrent use.
type PlanStore struct {
	Config

	// Recall returns what the agent may see today of an approved plan's outcome. It
	// must be set before the first call.
	Recall func(context.Context, *Plan) (Outcome, error)

	// Screen returns what stands between a person and a whole plan. It must be set likewise.
	Screen func(context.Context, tool.Caller, *Plan) screen.Screen

	callKey  []byte
	waiters  waiters
	proposed chan struct{}
}

// New returns the plans kept in the store. Run does their background work.
func New(cfg Config) *PlanStore {
	return &PlanStore{Config: cfg, callKey: cfg.Store.Key("plan calls"), waiters: newWaiters(), proposed: make(chan struct{}, 1)}
}

// ReviewURL is the page on which a person decides.
func (s *PlanStore) ReviewURL(p *Plan) string { return s.BaseURL + "/approvals/" + p.ID }

// A plan ends by the clock, or with its credential, before Sweep writes that
// down. So every query goes by this state, with the time as $1.
const (
	state = `CASE
		WHEN p.state = 'running' AND p.lease_until <= $1 THEN 'unknown'
		WHEN p.state <> 'waiting' THEN p.state
		WHEN p.expires_at <= $1 AND p.expires_at <= c.expires_at THEN 'expired'
		WHEN c.revoked_at <> 0 OR c.expires_at <= $1 THEN 'cancelled'
		ELSE 'waiting' END`
	fromPlans = ` FROM plans p JOIN credentials c ON c.id = p.credential_id `
	isOpen    = `p.ended_at = 0 AND ` + state + ` IN ('waiting', 'running')`

	briefColumns = `SELECT p.id, ` + state + `, p.tool, c.user_name, c.id, c.label, p.query_id, p.approvers, p.decided_by,
		p.created_at, p.expires_at, p.ended_at, p.tried_by, p.brief`
)

var lapses = map[State]string{
	Expired:   "nobody decided within 7 days: make the call again if it is still wanted",
	Cancelled: "the credential that proposed it has ended",
	Unknown:   "the gateway stopped while it ran, so it may or may not have been applied: check the data before trying again",
}

const lostRead = "the gateway stopped while it ran, so its arguments may have been sent, and its answer is lost: make the call again if it is still wanted"

func (s *PlanStore) now() int64 { return s.Store.Now().UnixMilli() }

func (s *PlanStore) scanBrief(row store.Row, more ...any) (*Plan, error) {
	p := new(Plan)
	var approvers string
	var created, expires, ended int64
	var brief []byte
	err := row.Scan(append([]any{&p.ID, &p.State, &p.Tool, &p.User, &p.Credential, &p.CredentialLabel, &p.QueryID, &approvers,
		&p.DecidedBy, &created, &expires, &ended, &p.TriedBy, &brief}, more...)...)
	if err != nil {
		return nil, err
	}
	p.Approvers, p.Reason = strings.Fields(approvers), lapses[p.State]
	p.CreatedAt, p.ExpiresAt = time.UnixMilli(created).UTC(), time.UnixMilli(expires).UTC()
	if ended != 0 {
		p.EndedAt = time.UnixMilli(ended).UTC()
	}
	err = s.unseal(brief, p.ID, "brief", &p.Brief)
	if p.State == Unknown && p.IsEgressRead() {
		p.Reason = lostRead
	}
	return p, err
}

func scanID(row store.Row) (id string, err error) {
	err = row.Scan(&id)
	return id, err
}

func (s *PlanStore) list(ctx context.Context, r store.Reader, clauses string, args ...any) ([]*Plan, error) {
	return store.Collect(ctx, r, func(row store.Row) (*Plan, error) { return s.scanBrief(row) },
		briefColumns+fromPlans+clauses, append([]any{s.now()}, args...)...)
}

// one reads a whole plan, or returns ErrNoPlan.
func (s *PlanStore) one(ctx context.Context, r store.Reader, clauses string, args ...any) (*Plan, error) {
	var sealed, outcome []byte
	var partsID string
	var conflicted bool
	row := r.QueryRow(ctx, briefColumns+`, p.content, p.outcome, p.parts_id, p.conflicted`+fromPlans+clauses, append([]any{s.now()}, args...)...)
	p, err := s.scanBrief(row, &sealed, &outcome, &partsID, &conflicted)
	if errors.Is(err, store.ErrNotFound) {
		return nil, ErrNoPlan
	}
	if err != nil {
		return nil, err
	}
	var c content
	if err := s.unseal(sealed, p.ID, "content", &c); err != nil {
		return nil, err
	}
	p.partsID, p.conflicted, p.Outcome.Reason = partsID, conflicted, p.Reason
	p.storedBytes = len(sealed) + len(outcome)
	p.setContent(c)
	if len(outcome) > 0 {
		p.Outcome = Outcome{}
		err = s.unseal(outcome, p.ID, "outcome", &p.Outcome)
		p.Reason = p.Outcome.Reason
	}
	return p, err
}

var idForm = regexp.MustCompile(`^[0-9A-Z]{26}$`)

// Get returns a whole plan, or ErrNoPlan.
func (s *PlanStore) Get(ctx context.Context, id string) (*Plan, error) {
	if !idForm.MatchString(id) {
		return nil, ErrNoPlan
	}
	return s.one(ctx, s.Store, `WHERE p.id = $2`, id)
}

// getCounted is Get within the caller's memory. use says how many more bytes the caller
// will make of the plan, and whether it is theirs to see: if not, it is ErrNoPlan.
func (s *PlanStore) getCounted(ctx context.Context, id string, use func(*Plan) (more int, visible bool)) (found *Plan, err error) {
	const copies = 4 // as it is read, decoded, and shown
	err = tool.MemoryOf(ctx).Gather(ctx, func(grow func(int) bool) error {
		p, err := s.Get(ctx, id)
		if err != nil {
			return err
		}
		if more, visible := use(p); !visible {
			return ErrNoPlan
		} else if grow(copies*p.storedBytes + more) {
			found = p
		}
		return nil
	})
	return found, err
}

// CountWaiting counts the open plans, on all replicas.
func (s *PlanStore) CountWaiting(ctx context.Context) (n int64, err error) {
	err = s.Store.QueryRow(ctx, `SELECT count(*)`+fromPlans+`WHERE `+isOpen, s.now()).Scan(&n)
	return n, err
}

func (s *PlanStore) seal(id, part string, value any) ([]byte, error) {
	plain, err := json.Marshal(value)
	return s.Store.Seal(plain, "plans/"+id+"/"+part), err
}

func (s *PlanStore) unseal(sealed []byte, id, part string, into any) error {
	plain, err := s.Store.Unseal(sealed, "plans/"+id+"/"+part)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}
