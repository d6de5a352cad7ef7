package policy

import (
	"sync"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

const (
	maxPrecedents = 512

	// maxPrecedentBytes bounds a statement before and after its edits.
	maxPrecedentBytes = 4 << 10

	// maxPrecedentNames bounds the relations that a verdict relies on, which
	// partitions multiply.
	maxPrecedentNames = 1024
)

// precedents are reads that one policy allowed on one catalog. A verdict serves
// again only for the very same bytes, bar the digits of keys in the WHERE, which
// no rule but tenant scope looks at. Nothing goes by a hash or a fingerprint.
type precedents struct {
	mu        sync.RWMutex
	byOutline map[string]*precedent
}

type precedent struct {
	pattern  syntax.Pattern
	mayWrite bool
	tenant   string
	verdict  Verdict
}

func (ps *precedents) find(req Request) (Verdict, bool) {
	if len(req.SQL) > maxPrecedentBytes {
		return Verdict{}, false
	}
	outline := syntax.Outline(req.SQL)
	ps.mu.RLock()
	p := ps.byOutline[outline]
	ps.mu.RUnlock()
	if p == nil || p.mayWrite != req.MayWrite || p.tenant != req.Tenant || !p.pattern.Fits(req.SQL) {
		return Verdict{}, false
	}
	v := p.verdict
	v.LogSQL, v.edited = req.SQL, v.edited.On(req.SQL)
	v.SQL = v.edited.String()
	return v, true
}

// keep takes an allowed statement.
func (ps *precedents) keep(d *decision, v Verdict) {
	req := d.request
	if v.Writes || v.UnknownName || !d.asSent(v) || max(len(req.SQL), len(v.SQL)) > maxPrecedentBytes ||
		len(v.Relies.Relations)+len(v.Relies.Relatives) > maxPrecedentNames {
		return
	}
	p := &precedent{pattern: d.statement.Exactly(), mayWrite: req.MayWrite, tenant: req.Tenant, verdict: v}
	if !d.policy.ScopesTenant() && !d.rewritten.CopiesConstants {
		p.pattern = d.statement.WithAnyKeys()
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byOutline == nil || len(ps.byOutline) == maxPrecedents {
		ps.byOutline = map[string]*precedent{}
	}
	ps.byOutline[syntax.Outline(req.SQL)] = p
}
