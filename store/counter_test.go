package store_test

import (
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func added(t *testing.T, c *store.Counters) int64 {
	t.Helper()
	used, ends, err := c.Add(t.Context(), "tries", 1, time.Minute)
	if left := ends.Sub(c.Now()); err != nil || left <= 0 || left > time.Minute {
		t.Fatalf("the window has %s left: %v", left, err)
	}
	return used
}

func TestAWindowLastsItsLengthWhereverTheClockSteps(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		var clock storetest.Clock
		cfg.Now = clock.Now
		s := storetest.Open(t, cfg)
		c := store.NewCounters(s)
		const year = 365 * 24 * time.Hour
		for i, step := range []struct {
			by      time.Duration
			restart bool
			want    int64
		}{
			{0, false, 1}, {-time.Hour, false, 2}, {59 * time.Second, false, 3}, {time.Second, false, 1},
			{-time.Hour, true, 2}, {time.Minute, false, 1},
			{year, false, 1}, {-year, false, 2}, {time.Minute, false, 1},
		} {
			if clock.Advance(step.by); step.restart {
				c = store.NewCounters(s)
			}
			if err := s.SweepCounters(t.Context()); err != nil {
				t.Fatal(err)
			}
			if got := added(t, c); got != step.want {
				t.Fatalf("step %d: counted %d, want %d", i, got, step.want)
			}
		}

		// The counters' time is now a year ahead, which must not keep their rows for a year.
		clock.Advance(time.Minute)
		if _, _, err := c.Add(t.Context(), "other", 1, time.Minute); err != nil {
			t.Fatal(err)
		}
		if err := s.SweepCounters(t.Context()); err != nil || number(t, s, `SELECT count(*) FROM counters WHERE name = 'tries'`) != 0 {
			t.Errorf("the sweep left a counter that has ended: %v", err)
		}
	})
}

func TestReplicasWhoseClocksDifferShareTheirWindows(t *testing.T) {
	for name, aheadCounts := range map[string]bool{"both count": true, "one only sweeps": false} {
		t.Run(name, func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, cfg store.Config) {
				var clock storetest.Clock
				cfg.Now = clock.Now
				counting := []*store.Counters{store.NewCounters(storetest.Open(t, cfg))}
				cfg.Now = func() time.Time { return clock.Now().Add(time.Hour) }
				ahead := storetest.Open(t, cfg)
				if aheadCounts {
					counting = append(counting, store.NewCounters(ahead))
				}
				windows := 0
				for range 18 {
					for _, c := range counting {
						if added(t, c) == 1 {
							windows++
						}
					}
					if err := ahead.SweepCounters(t.Context()); err != nil {
						t.Fatal(err)
					}
					clock.Advance(10 * time.Second)
				}
				// The first ends early, as the two have not yet met.
				if windows < 3 || windows > 4 {
					t.Errorf("three minutes had %d windows", windows)
				}
			})
		})
	}
}
