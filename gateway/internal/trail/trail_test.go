package trail

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oklog/ulid/v2"
	"pgregory.net/rapid"

	"github.com/gatehouse/gatehouse/store"
	"github.com/gatehouse/gatehouse/store/storetest"
)

type fixture struct {
	*Trail
	t     *testing.T
	clock *storetest.Clock
}

func each(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		t.Parallel()
		clock := new(storetest.Clock)
		cfg.Now = clock.Now
		test(t, fixture{New(storetest.Open(t, cfg), slog.New(slog.DiscardHandler)), t, clock})
	})
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) write(events ...*store.Event) {
	f.t.Helper()
	f.must(f.store.Write(f.t.Context(), func(tx *store.Tx) error {
		tx.Audit(events...)
		return nil
	}))
}

func (f fixture) catchUp() {
	if done, err := f.CatchUp(f.t.Context(), time.Minute); !done || err != nil {
		f.t.Errorf("catch up: %t, %v", done, err)
	}
}

func (f fixture) call(user, tool string, v decisionPayload) (attempt, decision *store.Event) {
	attempt, decision = store.NewEvent(store.Attempted, user, struct{}{}), store.NewEvent(store.Decided, user, v)
	id := ulid.MustNewDefault(f.clock.Now()).String()
	for _, e := range []*store.Event{attempt, decision} {
		e.QueryID, e.Credential, e.Tool = id, "of "+user, tool
	}
	return attempt, decision
}

func TestSearchesAgreeWithTheLogAcrossReplicasAndDeletions(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		type call struct {
			*store.Event
			decisionPayload
		}
		var calls []call
		random, start := rand.New(rand.NewPCG(1, 2)), f.clock.Now()
		users, tools, tables := []string{"a", "b", "c"}, []string{"query", "list"}, []string{"orders", "x\x00", strings.Repeat("long", 2000)}
		kinds := []Kind{Allowed, Denied, Held}
		for round := range 8 {
			var events []*store.Event
			for range 20 + random.IntN(400) {
				v := decisionPayload{kinds[random.IntN(3)], []string{tables[random.IntN(3)], tables[random.IntN(3)]}[:random.IntN(3)]}
				attempt, decision := f.call(users[random.IntN(3)], tools[random.IntN(2)], v)
				events, calls = append(events, attempt, decision), append(calls, call{decision, v})
			}
			f.write(events...)
			f.clock.Advance(time.Hour)
			var replicas sync.WaitGroup
			for range round % 3 {
				replicas.Go(fixture{New(f.store, f.log), t, f.clock}.catchUp)
			}
			if round%3 == 2 {
				cut := len(calls) / 3
				_, err := f.store.DeleteEvents(t.Context(), calls[cut].ID)
				f.must(err)
				calls = calls[cut+1:]
			}
			replicas.Wait()
			if round == 3 {
				f.must(f.Sweep(t.Context()))
			}
		}
		f.catchUp()
		slices.Reverse(calls)

		want := make([]Count, 4)
		for _, c := range calls {
			count := &want[(c.Time-start.UnixMilli())/hourMS/2]
			if count.Calls++; c.Decision == Denied {
				count.Denials++
			}
		}
		got, err := f.Counts(t.Context(), start, 2*time.Hour, 4)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("counted %v, %v, want %v", got, err, want)
		}

		filters := rapid.Custom(func(t *rapid.T) Filter {
			pick := func(from []string) string {
				return rapid.SampledFrom(append([]string{"", ""}, from...)).Draw(t, "value")
			}
			from := start.Add(time.Duration(rapid.IntRange(0, 7).Draw(t, "from")) * time.Hour)
			return Filter{
				User: pick(users), Credential: pick([]string{"of a"}), Tool: pick(tools), Table: pick(tables),
				Kinds: kinds[rapid.IntRange(0, 2).Draw(t, "kinds"):], From: from, Until: from.Add(3 * time.Hour),
			}
		})
		for seed := range 30 {
			filter := filters.Example(seed)
			var want, got []string
			for _, c := range calls {
				if strings.HasPrefix(c.User, filter.User) && strings.HasPrefix(c.Credential, filter.Credential) && strings.HasPrefix(c.Tool, filter.Tool) &&
					(filter.Table == "" || slices.Contains(c.Tables, filter.Table)) && slices.Contains(filter.Kinds, c.Decision) &&
					c.Time >= filter.From.UnixMilli() && c.Time < filter.Until.UnixMilli() {
					want = append(want, c.ID)
				}
			}
			for page := (Page{}); ; {
				page, err = f.Search(t.Context(), filter, page.Next, 20+seed)
				f.must(err)
				for _, line := range page.Lines {
					got = append(got, line.ID)
				}
				if page.Next == 0 {
					break
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("seed %d: got %d lines, want %d", seed, len(got), len(want))
			}
		}

		_, err = f.store.DeleteEvents(t.Context(), calls[0].ID)
		f.must(err)
		f.must(f.Sweep(t.Context()))
		if left, err := f.Tables(t.Context()); err != nil || len(left) > 0 {
			t.Errorf("an empty log has %d tables, %v", len(left), err)
		}
	})
}

func TestALineIsWholeHoweverFarApartItsRowsAre(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		attempt, allowed := f.call("a", "query", decisionPayload{Decision: Allowed})
		events := []*store.Event{attempt, allowed,
			store.NewEvent(store.Decided, "a", decisionPayload{Decision: Held}),
			store.NewEvent(store.Approval, "a", map[string]string{"action": "approved", "by": "b"}),
			store.NewEvent(store.Executed, "a", map[string]int{"rows_affected": 2}),
		}
		f.write(attempt, allowed)
		for _, e := range events[2:] {
			var others []*store.Event
			for range blockRows + 1 {
				others = append(others, store.NewEvent(store.Security, "c", struct{}{}))
			}
			e.QueryID = attempt.QueryID
			f.write(append(others, e)...)
		}
		f.catchUp()
		for _, e := range events {
			line, err := f.LineOf(t.Context(), e.ID)
			f.must(err)
			if !slices.EqualFunc(line.Rows, events, func(r *Row, e *store.Event) bool { return r.ID == e.ID }) || line.Fields.Decision != Held {
				t.Errorf("from %s: got %d rows, decided %s", e.Type, len(line.Rows), line.Fields.Decision)
			}
		}
		if counts, err := f.Counts(t.Context(), f.clock.Now(), time.Hour, 1); err != nil || counts[0].Calls != 1 {
			t.Errorf("counted %v, %v, want one call", counts, err)
		}
		page, err := f.Search(t.Context(), Filter{Kinds: []Kind{Allowed, Held}}, 0, 10)
		f.must(err)
		if len(page.Lines) != 1 || page.Lines[0].Plan.Decision().Fields.By != "b" || page.Lines[0].Outcome().Fields.Affected != 2 {
			t.Errorf("got %+v, want one line with its approver and outcome", page.Lines)
		}
	})
}

func TestACheckNamesTheEditedRowOnEveryReplica(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { f.Run(ctx) })
		defer running.Wait()
		defer stop()
		attempt, decision := f.call("a", "query", decisionPayload{Decision: Denied})
		f.write(attempt, decision)
		want := func(verified int64, problem string) {
			t.Helper()
			f.VerifyChain(ctx, time.Minute)
			got, err := New(f.store, f.log).LastCheck(ctx)
			if err != nil || got.Verified != verified || got.Problem != problem || got.Through != decision.ID || !got.At.Equal(f.clock.Now()) {
				t.Errorf("got %+v, %v", got, err)
			}
		}
		want(2, "")
		_, err := f.store.Exec(ctx, `UPDATE audit SET payload = 'no JSON' WHERE id = $1`, decision.ID)
		f.must(err)
		want(1, fmt.Sprintf("row %s was edited", decision.ID))
		f.catchUp()
	})
}
