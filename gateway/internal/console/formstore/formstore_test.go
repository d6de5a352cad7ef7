package formstore

import (
	"errors"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachStore(t *testing.T, test func(*testing.T, *store.Store, *storetest.Clock)) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		clock := &storetest.Clock{}
		cfg.Now = clock.Now
		test(t, storetest.Open(t, cfg), clock)
	})
}

func TestWhoGetsTheClaim(t *testing.T) {
	eachStore(t, func(t *testing.T, s *store.Store, clock *storetest.Clock) {
		ctx, form := t.Context(), Sending[string]{Store: s, Key: "key", FormID: "form", Lifetime: time.Hour}
		claim := func(want string) {
			t.Helper()
			got := "the claim"
			if outcome, err := form.Claim(ctx); errors.Is(err, ErrNoOutcome) {
				got = "no outcome"
			} else if must(t, err); outcome != nil {
				got = *outcome
			}
			finished, err := Finished(ctx, s, "form")
			if got != want || finished != (want == "done") || err != nil {
				t.Fatalf("got %s (finished: %t, %v), want %s", got, finished, err, want)
			}
		}
		claim("the claim")
		must(t, form.Release(ctx))
		claim("the claim")

		// Its process dies.
		clock.Advance(maxRun + time.Second)
		claim("no outcome")
		claim("the claim")

		// It is only slow.
		clock.Advance(maxRun + time.Second)
		claim("no outcome")
		must(t, form.Finish(ctx, "done"))
		must(t, form.Release(ctx))
		claim("done")

		clock.Advance(form.Lifetime)
		claim("the claim")
	})
}

func TestWhatIsSavedIsBounded(t *testing.T) {
	eachStore(t, func(t *testing.T, s *store.Store, clock *storetest.Clock) {
		ctx, pages := t.Context(), Saved[int]{Store: s, Kind: "page"}
		save := func(quota string, n int) string {
			clock.Advance(time.Millisecond)
			id, err := pages.Save(ctx, quota, n, time.Hour)
			must(t, err)
			return id
		}
		bobs, adas := save("bob", 100), []string{}
		for n := range savedPerQuota + 1 {
			adas = append(adas, save("ada", n))
		}
		for id, want := range map[string]int{bobs: 100, adas[1]: 1, adas[savedPerQuota]: savedPerQuota} {
			if got, err := pages.Load(ctx, id); got != want || err != nil {
				t.Errorf("got %d, %v; want %d", got, err, want)
			}
		}
		wantGone := func(what string, from Saved[int], id string) {
			if _, err := from.Load(ctx, id); !errors.Is(err, store.ErrNotFound) {
				t.Errorf("%s: got %v", what, err)
			}
		}
		wantGone("the oldest", pages, adas[0])
		wantGone("another kind", Saved[int]{Store: s, Kind: "form"}, bobs)
		clock.Advance(time.Hour)
		wantGone("an expired one", pages, bobs)

		must(t, Sweep(ctx, s))
		var left int
		must(t, s.QueryRow(ctx, `SELECT count(*) FROM saved_pages`).Scan(&left))
		if left != 0 {
			t.Errorf("the sweep left %d", left)
		}
	})
}
