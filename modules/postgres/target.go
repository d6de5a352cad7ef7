package postgres

import (
	"sync"
	"sync/atomic"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// A target is what outlasts a change of policy: the connections to one URL,
// and its catalog as one role finds it on one search path.
type target struct {
	address
	catalog catalogCache

	// definitions says that the catalog needs the queries of views.
	definitions atomic.Bool

	mu      sync.Mutex
	pool    *pgexec.Pool // nil before the first use, and when retired and idle
	users   int
	retired bool
}

// An address says which target a database needs. role and searchPath are the
// policy's, and may be empty.
type address struct{ url, role, searchPath string }

func addressOf(url string, p *policy.Policy) address {
	return address{url, p.Role(), spellPath(p.SearchPath())}
}

// use lends the pool. That works on a retired target too, as a call that was
// allowed just before the policy changed must still run.
func (t *target) use(work func(*pgexec.Pool) error) error {
	pool, err := t.enter()
	if err != nil {
		return err
	}
	defer t.change(func() { t.users-- })
	return work(pool)
}

func (t *target) enter() (pool *pgexec.Pool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pool == nil {
		if t.pool, err = pgexec.Open(t.url); err != nil {
			return nil, &pgexec.ConnectionError{Cause: err}
		}
	}
	t.users++
	return t.pool, nil
}

// retire closes the connections once no call uses them.
func (t *target) retire() { t.change(func() { t.retired = true }) }

func (t *target) change(edit func()) {
	var idle *pgexec.Pool
	t.mu.Lock()
	if edit(); t.retired && t.users == 0 {
		idle, t.pool = t.pool, nil
	}
	t.mu.Unlock()
	if idle != nil {
		idle.Close()
	}
}
