package gateway_test

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

func TestARestoredBackupUndoesOnlyWhatWasRestoredWithIt(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		file := filepath.Join(t.TempDir(), "backup")
		var s *shelf
		var inside, outside string
		t.Run("before", func(t *testing.T) {
			s = newShelf(t, cfg, gateway.Config{})
			inside, outside = s.put("shelf__inside", "a", "1"), s.put("shelf__outside", "b", "1")
			s.must(s.store.Backup(t.Context(), file, "test"))
			s.want(s.undo(inside), http.StatusOK)
			s.want(s.undo(outside), http.StatusOK)
			s.put("shelf__outside", "b", "1")
		})
		_, err := store.Restore(t.Context(), cfg, store.RestoreRequest{File: file, Force: true})
		s.rig = s.start(t, s.clock, gateway.Config{})
		s.must(err)
		s.want(s.undo(outside), http.StatusConflict, "restored from a backup")
		s.want(s.undo(inside), http.StatusOK)
		s.want(s.undo(s.put("shelf__outside", "c", "1")), http.StatusOK)
		same(s.rig, s.value("a")+s.value("b")+s.value("c"), "1")
	})
}

func TestWhatNobodyWaitsForReachesTheJournalByItself(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		s.put("shelf__outside", "a", "1")
		s.call(s.agent, "mail__send", `{}`)
		s.want(s.post(s.signIn("owner"), "/api/mail/send", `{}`), http.StatusOK)
		s.eventually(func() bool { return s.count(`journal WHERE state = 'done'`) == 2 })
		s.reader("ann").open("/agents")
		same(s.rig, s.count(`journal`), 2)
	})
}

func TestASweepEndsAnErasureThatWasCutShort(t *testing.T) {
	eachShelf(t, gateway.Config{}, func(s *shelf) {
		plan := s.call(s.agent, "shelf__inside", `{"slot":"a","value":"secret","hold":true}`).field("plan_id")
		s.want(s.get(s.approver, "/api/plans/"+plan), http.StatusOK, "secret")
		s.exec(`INSERT INTO plans_to_erase VALUES ('` + plan + `', FALSE), ('gone', FALSE)`)
		s.sweep()
		page := s.reader("ann").text("/approvals/" + plan)
		s.contains(page, "Cancelled", "no longer kept")
		s.lacks(page+s.get(s.approver, "/api/plans/"+plan).body, "secret")
		same(s.rig, s.count(`plans_to_erase`), 0)
	})
}

// BenchmarkJournal gives the rate of a lone caller's writes with images, as a share of
// that without. Their own system takes no time, so no real one has a lower share
// for the journal's sake. They take turns, so that other load slows both alike.
func BenchmarkJournal(b *testing.B) {
	for engine, url := range map[string]string{"sqlite": "sqlite://" + filepath.Join(b.TempDir(), "gatehouse.db"), "postgres": storetest.Database(b)} {
		s := newShelf(b, store.Config{URL: url, SecretKey: testKey}, gateway.Config{})
		b.Run(engine, func(b *testing.B) {
			var with, without time.Duration
			for b.Loop() {
				start := time.Now()
				s.put("shelf__outside", "a", "1")
				between := time.Now()
				s.put("shelf__outside", "a", "2", `"refuse":"undo is off"`)
				with, without = with+between.Sub(start), without+time.Since(between)
			}
			b.ReportMetric(without.Seconds()/with.Seconds(), "share")
		})
	}
}
