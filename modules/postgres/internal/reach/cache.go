package reach

import (
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// maxAge bounds how long a change goes unseen that moves no Version, such as a new
// membership of the role.
const maxAge = time.Minute

// A Cache keeps definitions between transactions. Its zero value is empty, and it is
// safe for concurrent use. Its user checks Reach.Version, and clears it if that has moved.
type Cache struct {
	mu       sync.Mutex
	families map[policy.Name]family
	expires  time.Time
}

// Clear has every definition read again.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.families = nil
}

func (c *Cache) family(tx *pgexec.Tx, name policy.Name) (family, error) {
	c.mu.Lock()
	if c.families == nil || time.Now().After(c.expires) {
		c.families, c.expires = map[policy.Name]family{}, time.Now().Add(maxAge)
	}
	families := c.families
	f, known := families[name]
	c.mu.Unlock()
	if known {
		return f, nil
	}
	f, err := readFamily(tx, name)
	if f.root != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		families[name] = f
	}
	return f, err
}

// Relation is nil for a name that is no table or view.
func (c *Cache) Relation(tx *pgexec.Tx, name policy.Name) (*Relation, error) {
	f, err := c.family(tx, name)
	return f.root, err
}
