package policy

import (
	"sync"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

const (
	maxCachedVerdicts = 512

	// maxCachedBytes bounds a statement before and after its edits.
	maxCachedBytes = 4 << 10

	// maxCachedNames bounds the relations that a verdict relies on, which
	// partitions multiply.
	maxCachedNames = 1024
)

// A verdictCache has reads that one policy allowed on one catalog. A verdict serves
// again only for the very same bytes, bar the digits of keys in the WHERE, which
// no rule but tenant scope looks at. Nothing goes by a hash or a fingerprint.
type verdictCache struct {
	mu        sync.RWMutex
	byOutline map[string]*cachedVerdict
}

type cachedVerdict struct {
	pattern  syntax.Pattern
	mayWrite bool
	tenant   string
	verdict  Verdict
}

func (c *verdictCache) get(req Request) (Verdict, bool) {
	if len(req.SQL) > maxCachedBytes {
		return Verdict{}, false
	}
	outline := syntax.Outline(req.SQL)
	c.mu.RLock()
	p := c.byOutline[outline]
	c.mu.RUnlock()
	if p == nil || p.mayWrite != req.MayWrite || p.tenant != req.Tenant || !p.pattern.Fits(req.SQL) {
		return Verdict{}, false
	}
	v := p.verdict
	v.LogSQL, v.edited = req.SQL, v.edited.On(req.SQL)
	v.SQL = v.edited.String()
	return v, true
}

// put takes an allowed statement.
func (c *verdictCache) put(d *decision, v Verdict) {
	req := d.request
	if v.Writes || v.UnknownName || !d.asSent(v) || d.rewritten.Operands.ReadsParams || max(len(req.SQL), len(v.SQL)) > maxCachedBytes ||
		len(v.Relies.Relations)+len(v.Relies.Relatives) > maxCachedNames {
		return
	}
	p := &cachedVerdict{pattern: d.statement.Exactly(), mayWrite: req.MayWrite, tenant: req.Tenant, verdict: v}
	if !d.policy.ScopesTenant() && !d.rewritten.CopiesConstants {
		p.pattern = d.statement.WithAnyKeys()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byOutline == nil || len(c.byOutline) == maxCachedVerdicts {
		c.byOutline = map[string]*cachedVerdict{}
	}
	c.byOutline[syntax.Outline(req.SQL)] = p
}
