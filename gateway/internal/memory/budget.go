// Package memory keeps one caller from taking the memory that the others need. A
// transport opens a Claim for each request and closes it once the answer is sent. In
// between, the transport, the dispatcher and the provider reserve what they will keep.
//
// Requests grow in steps, so those that fill a limit could wait for each other for ever.
// Therefore one request of each owner, its lead, may pass the owner's share, and one of
// those, the budget's lead, may pass the limit that all share. That one never waits.
package memory

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const (
	// requestBytes is what any request takes: a stack, buffers, and a small body. A share
	// must have room for the thousand calls that may wait for their plans.
	requestBytes = 24 << 10

	// maxWaiting bounds an owner's requests that wait, as each holds a connection.
	maxWaiting = 256
)

// A Budget is safe for concurrent use.
type Budget struct {
	limits          Limits
	waits, refusals *prometheus.CounterVec

	mu       sync.Mutex
	accounts map[string]*account
	waiting  []*waiter
	lead     *Claim

	// shared is what all claims but the lead hold.
	shared int

	// inLane sums, for each of the Lanes, the accounts that are within it.
	inLane []int

	// clock orders claims and turns.
	clock uint64
}

// An account has the open claims of one owner.
type account struct {
	owner           string
	claims, waiting int
	lead            *Claim

	// held is what all its claims but the lead hold.
	held int

	// served is when a wait of its own last ended well.
	served uint64
}

type waiter struct {
	claim *Claim
	bytes int

	// short is the limit that is in its way. It is empty once granted is closed.
	short   Limit
	granted chan struct{}
}

// New takes counters with one label, for the Limit.
func New(limits Limits, waits, refusals *prometheus.CounterVec) *Budget {
	for _, limit := range []Limit{Credential, Gateway} { // a rate needs the series before its first event
		waits.WithLabelValues(string(limit))
		refusals.WithLabelValues(string(limit))
	}
	refusals.WithLabelValues(string(Request))
	return &Budget{limits: limits, waits: waits, refusals: refusals, accounts: map[string]*account{}, inLane: make([]int, len(limits.Lanes))}
}

// Open starts a request of an owner, and may wait as Claim.Reserve does. The context
// carries the claim, which must be closed unless there is an error.
func (b *Budget) Open(ctx context.Context, owner string) (context.Context, *Claim, error) {
	b.mu.Lock()
	a := b.accounts[owner]
	if a == nil {
		a = &account{owner: owner}
		b.accounts[owner] = a
	}
	a.claims++
	b.clock++
	c := &Claim{budget: b, account: a, opened: b.clock}
	b.mu.Unlock()
	if err := c.Reserve(ctx, requestBytes); err != nil {
		c.Close()
		return ctx, nil, err
	}
	return tool.WithMemory(ctx, c), c, nil
}

// InUse is what all claims hold.
func (b *Budget) InUse() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lead != nil {
		return b.shared + b.lead.held
	}
	return b.shared
}

// The methods below need the lock.

// grant adds bytes to a claim, or returns the limit that is in the way.
func (b *Budget) grant(c *Claim, bytes int) (short Limit) {
	a := c.account
	switch {
	case c.closed:
		return ""
	case bytes > b.limits.Request-c.held:
		return Request
	case b.lead == c, a.lead != c && b.fitsLane(a, bytes):
		b.add(c, bytes)
		return ""
	}
	b.relieveLeads(c)
	pastShared := b.shared+bytes > b.limits.Shared
	needsLead := pastShared || a.held+bytes > b.limits.Share
	switch {
	case needsLead && a.lead != nil && a.lead != c:
		if a.held+bytes > b.limits.Share {
			return Credential
		}
		return Gateway
	case pastShared && b.lead != nil:
		return Gateway
	case pastShared:
		b.move(c, func() { a.lead, b.lead = c, c })
	case needsLead:
		b.move(c, func() { a.lead = c })
	}
	b.add(c, bytes)
	return ""
}

// relieveLeads frees a lead's place if the lead now fits without it, so that a request
// that is only slow doesn't keep it from c.
func (b *Budget) relieveLeads(c *Claim) {
	if lead := b.lead; lead != nil && b.shared+lead.held <= b.limits.Shared {
		b.move(lead, func() { b.lead = nil })
	}
	a := c.account
	if lead := a.lead; lead != nil && lead != c && lead != b.lead && a.held+lead.held <= b.limits.Share {
		b.move(lead, func() { a.lead = nil })
	}
}

// move keeps the sums right while change makes c a lead, or ends that.
func (b *Budget) move(c *Claim, change func()) {
	held := c.held
	b.add(c, -held)
	change()
	b.add(c, held)
}

func (b *Budget) add(c *Claim, bytes int) {
	if c.held += bytes; b.lead != c {
		b.shared += bytes
	}
	if a := c.account; a.lead != c {
		for i, lane := range b.limits.Lanes {
			b.inLane[i] += lane.counts(a.held+bytes) - lane.counts(a.held)
		}
		a.held += bytes
	}
}

func (b *Budget) fitsLane(a *account, bytes int) bool {
	for i, lane := range b.limits.Lanes {
		if a.held+bytes <= lane.Each && b.inLane[i]+bytes <= lane.All {
			return true
		}
	}
	return false
}

func (l Lane) counts(held int) int {
	if held > l.Each {
		return 0
	}
	return held
}

// wake lets owners take turns, so that many requests of one don't come before the
// first of another. An owner's oldest request goes first, as it is nearest its end.
func (b *Budget) wake() {
	if len(b.waiting) == 0 {
		return
	}
	slices.SortFunc(b.waiting, func(v, w *waiter) int {
		return cmp.Or(cmp.Compare(v.claim.account.served, w.claim.account.served), cmp.Compare(v.claim.opened, w.claim.opened))
	})
	b.waiting = slices.DeleteFunc(b.waiting, func(w *waiter) bool {
		if w.short = b.grant(w.claim, w.bytes); w.short != "" {
			return false
		}
		b.clock++
		w.claim.account.served = b.clock
		close(w.granted)
		return true
	})
}
