package memory

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

const mib = 1 << 20

type rig struct {
	*testing.T
	*Budget
}

func newBudget() *Budget {
	counter := func() *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "n"}, []string{"limit"})
	}
	return New(ForCredentials(), counter(), counter())
}

// inBubble runs a test on a clock that moves only while every goroutine waits.
func inBubble(t *testing.T, test func(rig)) {
	synctest.Test(t, func(t *testing.T) { test(rig{t, newBudget()}) })
}

// holding opens a request that gets its bytes without a wait.
func (r rig) holding(owner string, bytes int) *Claim {
	r.Helper()
	start := time.Now()
	_, c, err := r.Open(r.Context(), owner)
	if err == nil {
		err = c.Reserve(r.Context(), bytes)
	}
	if err != nil || time.Since(start) > 0 {
		r.Fatalf("%d bytes for %s: %v, after %v", bytes, owner, err, time.Since(start))
	}
	return c
}

// fill leaves nothing of what all share, and takes the budget's lead.
func (r rig) fill() (lead *Claim) {
	r.holding("lead", 200*mib)
	for i := range 3 {
		r.holding(fmt.Sprint("filler", i), 32*mib-requestBytes)
	}
	return r.lead
}

func (r rig) refused(err error, want Limit) {
	r.Helper()
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Limit != want {
		r.Fatalf("got %v, want a refusal for the limit %q", err, want)
	}
}

func TestALoneRequestMayPassEveryLimitButItsOwn(t *testing.T) {
	inBubble(t, func(r rig) {
		c := r.holding("ann", r.limits.Request-requestBytes)
		start := time.Now()
		err := c.Reserve(r.Context(), 1)
		r.refused(err, Request)
		if e, _ := errors.AsType[*tool.Error](err); e.Class != ClassTooLarge || time.Since(start) > 0 {
			r.Errorf("class %s, after %v", e.Class, time.Since(start))
		}
	})
}

func TestACredentialPastItsShareWaitsAndOthersDoNot(t *testing.T) {
	inBubble(t, func(r rig) {
		first, second := r.holding("ann", 40*mib), r.holding("ann", 20*mib)
		r.holding("bob", 30*mib)
		time.AfterFunc(time.Second, first.Close)
		start := time.Now()
		if err := second.Reserve(r.Context(), 20*mib); err != nil || time.Since(start) != time.Second {
			r.Fatalf("%v, after %v", err, time.Since(start))
		}
	})
}

func TestARequestWaitsOnlySoLongInAll(t *testing.T) {
	inBubble(t, func(r rig) {
		r.holding("ann", 40*mib)
		other, c := r.holding("ann", 20*mib), r.holding("ann", 0)
		time.AfterFunc(7*time.Second, other.Close)
		start := time.Now()
		if err := c.Reserve(r.Context(), 20*mib); err != nil {
			r.Fatal(err)
		}
		err := c.Reserve(r.Context(), 20*mib)
		r.refused(err, Credential)
		if e, _ := errors.AsType[*tool.Error](err); e.Class != tool.ClassUnavailable || time.Since(start) != r.limits.Wait {
			r.Errorf("class %s, after %v", e.Class, time.Since(start))
		}
	})
}

func TestAwaitIsEndedOnlyByRoomOrItsContext(t *testing.T) {
	inBubble(t, func(r rig) {
		lead, c := r.fill(), r.holding("ann", 0)
		ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
		defer cancel()
		if err := c.Await(ctx, 10*mib); !errors.Is(err, context.DeadlineExceeded) || len(r.waiting) > 0 {
			r.Fatalf("%v, and %d wait", err, len(r.waiting))
		}
		time.AfterFunc(time.Hour, lead.Close)
		if err := c.Await(r.Context(), 10*mib); err != nil {
			r.Fatal(err)
		}
	})
}

func TestManyFloodsLeaveRoomForASmallCall(t *testing.T) {
	inBubble(t, func(r rig) {
		r.fill()
		var floods sync.WaitGroup
		for i := range 500 {
			c := r.holding(fmt.Sprint("flood", i), 0)
			floods.Go(func() { r.refused(c.Reserve(r.Context(), 10*mib), Gateway) })
		}
		synctest.Wait()
		r.holding("ann", 200<<10)
		floods.Wait()
	})
}

func TestOrdinaryCallsPassAFullBudget(t *testing.T) {
	inBubble(t, func(r rig) {
		r.fill()
		for i := range 4 {
			r.holding(fmt.Sprint("approver", i), 5*mib-requestBytes)
		}
		for i := range 60 {
			r.holding(fmt.Sprint("reader", i), 480<<10)
		}
		r.refused(r.holding("late", 0).Reserve(r.Context(), 4*mib), Gateway)
		r.checkSums()
	})
}

func TestCredentialsTakeTurns(t *testing.T) {
	inBubble(t, func(r rig) {
		lead := r.fill()
		var order []string
		var all sync.WaitGroup
		for _, owner := range []string{"flood", "flood", "flood", "ann"} {
			c := r.holding(owner, 0)
			all.Go(func() {
				defer c.Close()
				if c.Reserve(r.Context(), 50*mib) == nil {
					order = append(order, owner)
				}
			})
		}
		synctest.Wait()
		lead.Close()
		if all.Wait(); !slices.Equal(order, []string{"flood", "ann", "flood", "flood"}) {
			r.Error(order)
		}
	})
}

func TestALeadThatHasShrunkGivesUpItsPlace(t *testing.T) {
	inBubble(t, func(r rig) {
		r.holding("ann", 200*mib).Sending(mib)
		r.holding("ann", 200*mib)
	})
}

func TestTooManyWaitingRequestsAreRefusedAtOnce(t *testing.T) {
	inBubble(t, func(r rig) {
		r.holding("ann", 40*mib)
		r.holding("ann", 32*mib-requestBytes)
		var all sync.WaitGroup
		open := func() {
			_, _, err := r.Open(r.Context(), "ann")
			r.refused(err, Credential)
		}
		for range maxWaiting {
			all.Go(open)
		}
		synctest.Wait()
		start := time.Now()
		if open(); time.Since(start) > 0 {
			r.Error("it waited")
		}
		all.Wait()
	})
}

func TestGatherWaitsBetweenTriesAndHoldsNothingMeanwhile(t *testing.T) {
	inBubble(t, func(r rig) {
		lead, c := r.holding("ann", 40*mib), r.holding("ann", 0)
		time.AfterFunc(time.Second, func() {
			if held := c.Held(); held != requestBytes {
				r.Errorf("it waits with %d bytes", held)
			}
			lead.Close()
		})
		tries := 0
		err := c.Gather(r.Context(), func(grow func(int) bool) error {
			start := time.Now()
			for rows := 0; rows < 50 && grow(mib); rows++ {
				if time.Since(start) > 0 {
					r.Error("grow waited")
				}
			}
			tries++
			return nil
		})
		if err != nil || tries != 2 || c.Held() != requestBytes+50*mib {
			r.Errorf("%v, after %d tries, with %d bytes", err, tries, c.Held())
		}
		r.refused(c.Gather(r.Context(), func(grow func(int) bool) error {
			for grow(mib) {
				tries++
			}
			return nil
		}), Request)
	})
}

// Await has no time limit, so requests that waited for each other would fail the bubble.
func TestRequestsThatGrowInStepsAllEndWithinTheLimits(t *testing.T) {
	for seed := range uint64(30) {
		inBubble(t, func(r rig) {
			var all sync.WaitGroup
			for i := range uint64(60) {
				random := rand.New(rand.NewPCG(seed, i))
				c := r.holding(fmt.Sprint(random.Uint64N(1+seed)), 0)
				all.Go(func() {
					defer c.Close()
					for range 8 {
						<-time.After(time.Duration(1+random.IntN(100)) * time.Millisecond)
						if err := c.Await(r.Context(), random.IntN(32<<random.IntN(20))); err != nil {
							r.Error(err)
						}
						if r.checkSums(); random.IntN(8) == 0 {
							c.Settle(c.Held() / 2)
						}
					}
				})
			}
			if all.Wait(); r.InUse() != 0 || slices.Max(r.inLane) != 0 || len(r.accounts) != 0 || r.lead != nil {
				r.Errorf("seed %d leaves %+v", seed, r.Budget)
			}
		})
	}
}

func (r rig) checkSums() {
	r.mu.Lock()
	defer r.mu.Unlock()
	shared := 0
	for _, a := range r.accounts {
		if shared += a.held; a.lead != nil && a.lead != r.lead {
			shared += a.lead.held
		}
		if a.held > r.limits.Share {
			r.Errorf("%s holds %d beside its lead", a.owner, a.held)
		}
	}
	if shared != r.shared || shared > r.limits.Total()-r.limits.Request {
		r.Errorf("the accounts hold %d, and the budget says %d", shared, r.shared)
	}
}

func BenchmarkSmallCall(b *testing.B) {
	budget := newBudget()
	b.ReportAllocs()
	for b.Loop() {
		ctx, c, _ := budget.Open(b.Context(), "ann")
		_ = Of(ctx).Reserve(ctx, 2000)
		c.Settle(c.Held() + 500)
		_ = c.Reserve(ctx, 1500)
		c.Sending(500)
		c.Close()
	}
}
