package memory

import (
	"context"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A Claim is what one request holds. It is safe for concurrent use. A nil Claim, and
// one that was closed, count nothing and refuse nothing.
type Claim struct {
	budget  *Budget
	account *account
	opened  uint64

	// The budget's lock guards these.
	held   int
	waited time.Duration
	closed bool
}

// Of returns the claim that Budget.Open put into ctx, or nil.
func Of(ctx context.Context) *Claim {
	c, _ := tool.MemoryOf(ctx).(*Claim)
	return c
}

// Reserve implements tool.Memory. It returns a *Refusal, or the error of ctx.
func (c *Claim) Reserve(ctx context.Context, bytes int) error { return c.reserve(ctx, bytes, false) }

// Await implements tool.Memory.
func (c *Claim) Await(ctx context.Context, bytes int) error { return c.reserve(ctx, bytes, true) }

// TryReserve implements tool.Memory.
func (c *Claim) TryReserve(bytes int) bool {
	if c == nil || bytes <= 0 {
		return true
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.budget.grant(c, bytes) == ""
}

func (c *Claim) reserve(ctx context.Context, bytes int, patient bool) error {
	if c == nil || bytes <= 0 {
		return nil
	}
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	short := b.grant(c, bytes)
	if short == "" {
		return nil
	}
	if short != Request && (patient || c.waited < b.limits.Wait && c.account.waiting < maxWaiting) {
		if short = c.wait(ctx, &waiter{claim: c, bytes: bytes, short: short, granted: make(chan struct{})}, patient); short == "" {
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	b.refusals.WithLabelValues(string(short)).Inc()
	return &Refusal{Limit: short, requestLimit: b.limits.Request}
}

// wait gives up the lock meanwhile. It returns the limit that is still in the way.
func (c *Claim) wait(ctx context.Context, w *waiter, patient bool) Limit {
	b, start := c.budget, time.Now()
	b.waits.WithLabelValues(string(w.short)).Inc()
	b.waiting = append(b.waiting, w)
	c.account.waiting++
	var timeout <-chan time.Time
	if !patient {
		timeout = time.After(b.limits.Wait - c.waited)
	}

	b.mu.Unlock()
	select {
	case <-w.granted:
	case <-timeout:
	case <-ctx.Done():
	}
	b.mu.Lock()

	c.account.waiting--
	if c.waited += time.Since(start); w.short != "" {
		b.waiting = slices.DeleteFunc(b.waiting, func(other *waiter) bool { return other == w })
	}
	return w.short
}

// Gather implements tool.Memory. Each new try first waits for four times what the last
// one got to, so there are few.
func (c *Claim) Gather(ctx context.Context, read func(grow func(bytes int) bool) error) error {
	before := c.Held()
	for reserved := 0; ; {
		used, full := 0, false
		err := read(func(bytes int) bool {
			if used += bytes; used > reserved && !full {
				full, reserved = !c.TryReserve(used-reserved), used
			}
			return !full
		})
		if !full {
			c.Settle(before + used)
			return err
		}
		c.Settle(before)
		reserved = max(used, min(4*used, c.budget.limits.Request-before))
		if err := c.Reserve(ctx, reserved); err != nil {
			return err
		}
	}
}

// Held is what the claim holds now.
func (c *Claim) Held() int {
	if c == nil {
		return 0
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.held
}

// Settle has the claim hold just so much, whatever the limits. It gives back what is no
// longer used, or counts what exists already, so that later requests wait.
func (c *Claim) Settle(bytes int) {
	if c == nil {
		return
	}
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if more := bytes - c.held; !c.closed {
		if b.add(c, more); more < 0 {
			b.wake()
		}
	}
}

// Sending settles on the bytes of an answer, which a slow client may take long to read.
func (c *Claim) Sending(bytes int) { c.Settle(requestBytes + bytes) }

// Release implements tool.Memory.
func (c *Claim) Release(bytes int) {
	if c == nil || bytes <= 0 {
		return
	}
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(c, -min(bytes, c.held))
	b.wake()
}

// Close ends the claim.
func (c *Claim) Close() {
	if c == nil {
		return
	}
	b, a := c.budget, c.account
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.closed {
		return
	}
	b.add(c, -c.held)
	if c.closed = true; b.lead == c {
		b.lead = nil
	}
	if a.lead == c {
		a.lead = nil
	}
	if a.claims--; a.claims == 0 {
		delete(b.accounts, a.owner)
	}
	b.wake()
}
