package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestRetentionDeletesOnlyOldRowsAndSaysSo(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		const day = 24 * time.Hour
		now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		cfg.Now = func() time.Time { return now }
		s := storetest.Open(t, cfg)
		sweep := func(keep time.Duration, want int64) {
			t.Helper()
			must(t, s.ExpireEvents(t.Context(), keep))
			if rows, err := s.VerifyChain(t.Context(), nil); err != nil || rows != want {
				t.Fatalf("%d rows verify (%v), want %d", rows, err, want)
			}
		}
		sweep(day, 0)
		appendEvents(t, s, 5)
		now = now.Add(day)
		appendEvents(t, s, 2)
		now = now.Add(90 * day)
		sweep(0, 7)
		sweep(100*365*day, 7)
		sweep(91*day, 7)
		sweep(90*day, 2+1)
		sweep(90*day, 2+1)
		if rows := texts(t, s, `SELECT payload FROM audit ORDER BY seq`); !strings.Contains(rows[2], `"older_than":"2030-01-02T00:00:00Z"`) {
			t.Errorf("the log is %q", rows)
		}
	})
}
