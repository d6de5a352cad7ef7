// Package access turns what a request presents into who calls, with which
// rights, in which session.
//
// It answers from caches that belong to one generation of the store. So an
// answer is provisional until that generation is confirmed: by the audit
// transaction for a tool call, and by Current for any other request.
package access

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/session"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// A Transport is a way in. Each admits only some kinds of credential.
type Transport int

// The transports.
const (
	MCP Transport = iota + 1
	Stdio
	API
	Console
)

func (t Transport) admits(kind identity.Kind) bool {
	switch kind {
	case identity.AgentToken:
		return t == MCP || t == Stdio || t == API
	case identity.OAuthGrant:
		return t == MCP
	case identity.APILogin:
		return t == API
	case identity.BrowserSession:
		return t == Console
	default:
		return false
	}
}

// An Auth is what a request presents.
type Auth struct {
	Transport Transport
	Secret    identity.Digest

	// Session is the id of an MCP session, if the request names one.
	Session string

	// Process names the vault of a stdio process, which has no session.
	Process string
}

// A Principal is what an Auth proved at one generation.
type Principal struct {
	Generation int64
	Credential *identity.Credential
	Caller     tool.Caller
	View       *catalog.View
	Session    session.Session
}

// An Authority is safe for concurrent use.
type Authority struct {
	store    *store.Store
	identity *identity.Service
	sessions *session.Table
	loader   *catalog.Loader

	epoch   atomic.Pointer[epoch]
	watched watchedCalls
	uses    unsavedUses
}

// An epoch holds what was read after its generation was seen. Whatever changed
// since has moved the generation, so the epoch can't be confirmed any more.
type epoch struct {
	generation int64
	catalog    atomic.Pointer[catalog.Catalog]
	loading    sync.Mutex // lets one request load the catalog for all
	bearers    sync.Map   // identity.Digest → *known
}

type known struct {
	identity.Bearer
	caller tool.Caller
	view   *catalog.View

	// cachedUntil comes at least once a minute, which is how a use is noticed.
	cachedUntil time.Time
}

// New loads the catalog. Run does the background work.
func New(ctx context.Context, s *store.Store, ids *identity.Service, sessions *session.Table, loader *catalog.Loader) (*Authority, error) {
	a := &Authority{store: s, identity: ids, sessions: sessions, loader: loader}
	a.watched.set = map[*watchedCall]struct{}{}
	a.epoch.Store(&epoch{})
	_, err := a.Catalog(ctx)
	return a, err
}

// Observe drops the caches if the store is at another generation. A lower one
// counts too, as a restored store has one.
func (a *Authority) Observe(generation int64) {
	if current := a.epoch.Load(); current.generation != generation {
		a.epoch.CompareAndSwap(current, &epoch{generation: generation})
	}
}

// Forget drops the caches, and with them the secrets that have expired.
func (a *Authority) Forget() {
	current := a.epoch.Load()
	a.epoch.CompareAndSwap(current, &epoch{generation: current.generation})
}

// confirm returns an epoch of the store's present generation.
func (a *Authority) confirm(ctx context.Context) (*epoch, error) {
	generation, err := a.store.Generation(ctx)
	if err != nil {
		return nil, err
	}
	return a.epochAt(generation), nil
}

func (a *Authority) epochAt(generation int64) *epoch {
	a.Observe(generation)
	if e := a.epoch.Load(); e.generation == generation {
		return e
	}
	return &epoch{generation: generation}
}

// Catalog returns what is on offer now.
func (a *Authority) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	e, err := a.confirm(ctx)
	if err != nil {
		return nil, err
	}
	return a.catalogOf(ctx, e)
}

// Current checks an Auth against the store as it is now. A bad one is
// identity.ErrUnauthenticated or session.ErrUnknown.
func (a *Authority) Current(ctx context.Context, t Auth) (Principal, error) {
	e, err := a.confirm(ctx)
	if err != nil {
		return Principal{}, err
	}
	return a.principal(ctx, e, t)
}

// Provisional is Current without the look at the store. Nothing may be done or
// shown on its word alone.
func (a *Authority) Provisional(ctx context.Context, t Auth) (Principal, error) {
	return a.principal(ctx, a.epoch.Load(), t)
}

func (a *Authority) principal(ctx context.Context, e *epoch, t Auth) (Principal, error) {
	k, err := a.bearer(ctx, e, t.Secret)
	if err != nil {
		return Principal{}, err
	}
	if !t.Transport.admits(k.Credential.Kind) {
		return Principal{}, identity.ErrUnauthenticated
	}
	p := k.principal(e)
	if t.Session != "" {
		p.Session, err = a.sessions.Use(ctx, t.Session, k.Credential.ID, e.generation)
	}
	return p, err
}

// bearer caches only successes, so strangers can't fill the cache, and a new
// credential works at once.
func (a *Authority) bearer(ctx context.Context, e *epoch, secret identity.Digest) (*known, error) {
	if value, ok := e.bearers.Load(secret); ok {
		if k := value.(*known); a.store.Now().Before(k.cachedUntil) {
			return k, nil
		}
	}
	b, err := a.identity.Authenticate(ctx, secret)
	if err != nil {
		return nil, err
	}
	k, err := a.rightsOf(ctx, e, b)
	if err == nil {
		now := a.store.Now()
		k.cachedUntil = now.Add(min(b.ExpiresAt.Sub(now), usePrecision))
		a.uses.note(b.Credential, now)
		e.bearers.Store(secret, k)
	}
	return k, err
}

// Agent is Current for a credential that presents no secret, as when its plan
// is approved.
func (a *Authority) Agent(ctx context.Context, credential string) (Principal, error) {
	generation, err := a.store.Generation(ctx)
	if err != nil {
		return Principal{}, err
	}
	return a.AgentAt(ctx, generation, credential)
}

// AgentAt is Agent for a caller that has just read the store's generation.
func (a *Authority) AgentAt(ctx context.Context, generation int64, credential string) (Principal, error) {
	e := a.epochAt(generation)
	b, err := a.identity.Lookup(ctx, credential)
	if err != nil {
		return Principal{}, err
	}
	k, err := a.rightsOf(ctx, e, b)
	if err != nil {
		return Principal{}, err
	}
	return k.principal(e), nil
}

func (a *Authority) rightsOf(ctx context.Context, e *epoch, b identity.Bearer) (*known, error) {
	c, err := a.catalogOf(ctx, e)
	if err != nil {
		return nil, err
	}
	caller := CallerOf(c, identity.User{Name: b.Credential.User, Groups: b.OwnerGroups, Attributes: b.OwnerAttributes}, b.Credential)
	return &known{Bearer: b, caller: caller, view: c.View(caller)}, nil
}

func (k *known) principal(e *epoch) Principal {
	return Principal{Generation: e.generation, Credential: &k.Credential, Caller: k.caller, View: k.view}
}

func (a *Authority) catalogOf(ctx context.Context, e *epoch) (*catalog.Catalog, error) {
	if c := e.catalog.Load(); c != nil {
		return c, nil
	}
	e.loading.Lock()
	defer e.loading.Unlock()
	if c := e.catalog.Load(); c != nil {
		return c, nil
	}
	c, err := a.loader.Load(ctx)
	if err != nil {
		return nil, err
	}
	e.catalog.Store(c)
	return c, nil
}
