package middleware_test

import (
	"errors"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/middleware"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestAStepOfTheClockLocksNoCredentialOut(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		var clock storetest.Clock
		cfg.Now = clock.Now
		limiter := middleware.NewLimiter(storetest.Open(t, cfg), 3)
		for i, step := range []struct {
			by   time.Duration
			want int
		}{{0, 3}, {-time.Hour, 0}, {time.Minute, 3}, {time.Minute, 3}, {2 * time.Hour, 3}, {-time.Hour, 0}, {time.Minute, 3}} {
			clock.Advance(step.by)
			limiter.Sweep()
			allowed := 0
			for range 5 {
				err := limiter.Take(t.Context(), "agent", 1)
				if err == nil {
					allowed++
				} else if over, ok := errors.AsType[*middleware.RateError](err); !ok || over.RetryAfter > time.Minute {
					t.Fatalf("step %d: %v", i, err)
				}
			}
			if allowed != step.want {
				t.Errorf("step %d: %d requests were allowed, want %d", i, allowed, step.want)
			}
		}
	})
}
