package catalog

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestCatalogLoadsAreSharedAndPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const loadTime = 100 * time.Millisecond
		var cache Cache
		var starts []time.Time
		cache.load = func(bool) (*Snapshot, error) {
			s := &Snapshot{taken: time.Now()}
			starts = append(starts, s.taken)
			time.Sleep(loadTime) // on the test's own clock
			return s, t.Context().Err()
		}
		reload := func() {
			asked := time.Now()
			if s, err := cache.Reload(t.Context()); err != nil || s.taken.Before(asked) {
				t.Errorf("asked at %v, got %+v, %v", asked, s, err)
			}
		}
		reload()
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(reload)
		}
		callers.Wait()
		if len(starts) != 2 || starts[1].Sub(starts[0]) != (1+restFactor)*loadTime || cache.Cached() == nil {
			t.Errorf("loads started at %v", starts)
		}

		time.Sleep(maxAge)
		if cache.Cached() != nil {
			t.Error("an old catalog is still used")
		}
		callers.Go(reload)
		synctest.Wait()
		cache.Invalidate()
		if callers.Wait(); cache.Cached() != nil {
			t.Error("a catalog from before a schema change is used")
		}
	})
}
