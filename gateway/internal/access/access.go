// Package access turns what a request presents into who calls, with which
// rights, in which session.
//
// It answers from caches, which hold until this process learns of a change that
// concerns them. So an answer is provisional until its basis is confirmed: by the
// audit transaction for a tool call, and by Current for any other request.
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

// Basis is what must not have changed when a decision for the principal is recorded.
func (p Principal) Basis() store.Basis {
	var credential string
	if p.Credential != nil { // the operator has none
		credential = p.Credential.ID
	}
	return store.Basis{Generation: p.Generation, Subjects: [3]string{p.Caller.User, credential, p.Session.ID}}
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

// An epoch holds what was read in one era of the store.
type epoch struct {
	era     int64
	catalog atomic.Pointer[catalog.Catalog]
	loading sync.Mutex // lets one request load the catalog for all
	bearers sync.Map   // identity.Digest → *known
}

type known struct {
	identity.Bearer
	caller tool.Caller
	view   *catalog.View

	// generation was seen before the rest was read.
	generation int64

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

// Forget drops the caches, and with them the secrets that have expired.
func (a *Authority) Forget() {
	current := a.epoch.Load()
	a.epoch.CompareAndSwap(current, &epoch{era: current.era})
}

// epochAt drops the caches if a new era has begun.
func (a *Authority) epochAt(at store.Version) *epoch {
	for {
		e := a.epoch.Load()
		switch {
		case e.era == at.Era:
			return e
		case e.era > at.Era:
			return &epoch{era: at.Era}
		}
		a.epoch.CompareAndSwap(e, &epoch{era: at.Era})
	}
}

// Catalog returns what is on offer now.
func (a *Authority) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	at, err := a.store.CurrentVersion(ctx)
	if err != nil {
		return nil, err
	}
	return a.catalogOf(ctx, a.epochAt(at))
}

// Current checks an Auth against the store as it is now. A bad one is
// identity.ErrUnauthenticated or session.ErrUnknown.
func (a *Authority) Current(ctx context.Context, t Auth) (Principal, error) {
	at, err := a.store.CurrentVersion(ctx)
	if err != nil {
		return Principal{}, err
	}
	return a.principal(ctx, at, t)
}

// Provisional is Current without the look at the store. Nothing may be done or
// shown on its word alone.
func (a *Authority) Provisional(ctx context.Context, t Auth) (Principal, error) {
	return a.principal(ctx, a.store.KnownVersion(), t)
}

func (a *Authority) principal(ctx context.Context, at store.Version, t Auth) (Principal, error) {
	k, err := a.bearer(ctx, at, t.Secret)
	if err != nil {
		return Principal{}, err
	}
	if !t.Transport.admits(k.Credential.Kind) {
		return Principal{}, identity.ErrUnauthenticated
	}
	p := k.principal(at.Generation)
	if t.Session != "" {
		p.Session, err = a.sessions.Use(ctx, t.Session, k.Credential.ID, at)
	}
	return p, err
}

// bearer caches only successes, so strangers can't fill the cache, and a new
// credential works at once.
func (a *Authority) bearer(ctx context.Context, at store.Version, secret identity.Digest) (*known, error) {
	e := a.epochAt(at)
	if value, ok := e.bearers.Load(secret); ok {
		if k := value.(*known); k.isFresh(a.store.Now()) && !a.store.Changed(k.principal(k.generation).Basis()) {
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
		k.generation, k.cachedUntil = at.Generation, now.Add(min(b.ExpiresAt.Sub(now), usePrecision))
		a.uses.note(b.Credential, now)
		e.bearers.Store(secret, k)
	}
	return k, err
}

// isFresh is also false once the clock has stepped back.
func (k *known) isFresh(now time.Time) bool {
	left := k.cachedUntil.Sub(now)
	return left > 0 && left <= usePrecision
}

// Agent is Current for a credential that presents no secret, as when its plan
// is approved.
func (a *Authority) Agent(ctx context.Context, credential string) (Principal, error) {
	return a.AgentAt(ctx, 0, credential)
}

// AgentAt is Agent for a caller that has just read the store's generation.
func (a *Authority) AgentAt(ctx context.Context, generation int64, credential string) (_ Principal, err error) {
	at := a.store.KnownVersion()
	if at.Generation != generation {
		if at, err = a.store.CurrentVersion(ctx); err != nil {
			return Principal{}, err
		}
	}
	b, err := a.identity.Lookup(ctx, credential)
	if err != nil {
		return Principal{}, err
	}
	k, err := a.rightsOf(ctx, a.epochAt(at), b)
	if err != nil {
		return Principal{}, err
	}
	return k.principal(at.Generation), nil
}

func (a *Authority) rightsOf(ctx context.Context, e *epoch, b identity.Bearer) (*known, error) {
	c, err := a.catalogOf(ctx, e)
	if err != nil {
		return nil, err
	}
	caller := CallerOf(c, identity.User{Name: b.Credential.User, Groups: b.OwnerGroups, Attributes: b.OwnerAttributes}, b.Credential)
	return &known{Bearer: b, caller: caller, view: c.View(caller)}, nil
}

func (k *known) principal(generation int64) Principal {
	return Principal{Generation: generation, Credential: &k.Credential, Caller: k.caller, View: k.view}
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
