// Package budget counts what each person's agents are given in a UTC day.
//
// The counts ride on the audit writer's commits, and each commit brings back the totals
// of every process. A call's decision is such a commit, so the call learns the use
// without asking for it.
package budget

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// Rule is that of a denial for a spent budget.
const Rule = "budget"

const day = 24 * time.Hour

func today(s *store.Store) time.Time { return s.Now().UTC().Truncate(day) }

// An Amount is what was given.
type Amount struct{ Rows, Bytes int64 }

func (a Amount) plus(b Amount) Amount { return Amount{a.Rows + b.Rows, a.Bytes + b.Bytes} }

type key struct {
	day          int64
	user, budget string
}

type account struct {
	// bounds are those of the last call.
	bounds tool.Budget

	// stored is the store's total, as of a commit at generation. unsaved was given since.
	stored, unsaved Amount
	generation      int64
}

// A Ledger is one process's knowledge of the use. It is safe for concurrent use.
type Ledger struct {
	store *store.Store

	mu       sync.Mutex
	accounts map[key]*account
	due      map[key]*account // those for the next commit
}

// NewLedger needs an audit writer to save what it counts.
func NewLedger(s *store.Store) *Ledger {
	return &Ledger{store: s, accounts: map[key]*account{}, due: map[key]*account{}}
}

func (l *Ledger) open(k key) *account {
	if l.accounts[k] == nil {
		l.accounts[k] = new(account)
	}
	return l.accounts[k]
}

func (l *Ledger) find(user string, b tool.Budget) (key, *account) {
	k := key{today(l.store).UnixMilli(), user, b.Name}
	a := l.open(k)
	a.bounds = b
	return k, a
}

// Refresh has the next commit bring back the use. Meanwhile it returns the denial that is
// certain at a generation, if there is one: use only grows until a reset, which moves that.
func (l *Ledger) Refresh(user string, b tool.Budget, generation int64) *tool.Denial {
	l.mu.Lock()
	defer l.mu.Unlock()
	k, a := l.find(user, b)
	if l.due[k] = a; a.generation != generation {
		return nil
	}
	return a.denial(k)
}

// Load reads a person's use of every budget. It also returns the store's generation, so that
// it can take the place of a read of that.
func (l *Ledger) Load(ctx context.Context, user string) (generation int64, err error) {
	k := key{day: today(l.store).UnixMilli(), user: user}
	err = l.store.Query(ctx, `SELECT generation, COALESCE(budget, ''), COALESCE(used_rows, 0), COALESCE(used_bytes, 0)
		FROM chain LEFT JOIN budget_use ON day = $1 AND user_name = $2`, []any{k.day, user}, func(row store.Row) error {
		var total Amount
		if err := row.Scan(&generation, &k.budget, &total.Rows, &total.Bytes); err != nil || k.budget == "" {
			return err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		// A commit may have brought a newer total meanwhile.
		if a := l.open(k); generation > a.generation || generation == a.generation && total.Bytes > a.stored.Bytes {
			a.stored, a.generation = total, generation
		}
		return nil
	})
	return generation, err
}

// Check returns a denial if the budget is spent. It goes by the last Load, or commit after a Refresh.
func (l *Ledger) Check(user string, b tool.Budget) *tool.Denial {
	l.mu.Lock()
	defer l.mu.Unlock()
	k, a := l.find(user, b)
	return a.denial(k)
}

// Spend is Check, and counts an answer that may leave. So of the calls that run
// at once in a process, only one passes the bound.
func (l *Ledger) Spend(user string, b tool.Budget, given Amount) *tool.Denial {
	l.mu.Lock()
	defer l.mu.Unlock()
	k, a := l.find(user, b)
	denial := a.denial(k)
	if denial == nil {
		a.unsaved, l.due[k] = a.unsaved.plus(given), a
	}
	return denial
}

func (a *account) denial(k key) *tool.Denial {
	used := a.stored.plus(a.unsaved)
	unit, given, bound := "rows", used.Rows, a.bounds.RowsPerDay
	if !reaches(given, bound) {
		unit, given, bound = "bytes", used.Bytes, a.bounds.BytesPerDay
	}
	if !reaches(given, bound) {
		return nil
	}
	return &tool.Denial{Rule: Rule, Reason: fmt.Sprintf(
		"The daily budget is spent: the agents of %s have been given %d %s today, and `%s_per_day` is %d. "+
			"They get no more rows until %s, unless an administrator resets the budget.",
		k.user, given, unit, unit, bound, time.UnixMilli(k.day).UTC().Add(day).Format(time.RFC3339))}
}

func reaches(used, bound int64) bool { return bound > 0 && used >= bound }

// Take returns the tallies for a commit. Saved or Failed must follow before the next Take.
func (l *Ledger) Take() (tallies []store.Tally) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for k, a := range l.due {
		tallies = append(tallies, store.Tally{
			Day: k.day, User: k.user, Budget: k.budget, Rows: a.unsaved.Rows, Bytes: a.unsaved.Bytes,
			RowsPerDay: a.bounds.RowsPerDay, BytesPerDay: a.bounds.BytesPerDay,
		})
	}
	clear(l.due)
	return tallies
}

// Saved takes the totals of a commit.
func (l *Ledger) Saved(tallies []store.Tally, generation int64) {
	l.settle(tallies, func(_ key, a *account, t store.Tally) {
		a.stored, a.unsaved, a.generation = Amount{t.TotalRows, t.TotalBytes}, a.unsaved.plus(Amount{-t.Rows, -t.Bytes}), generation
	})
}

// Failed leaves tallies to the next commit.
func (l *Ledger) Failed(tallies []store.Tally) {
	l.settle(tallies, func(k key, a *account, _ store.Tally) { l.due[k] = a })
}

func (l *Ledger) settle(tallies []store.Tally, each func(key, *account, store.Tally)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range tallies {
		k := key{t.Day, t.User, t.Budget}
		if a := l.accounts[k]; a != nil { // unless its day was swept meanwhile
			each(k, a, t)
		}
	}
}

// Sweep drops the days before yesterday. Another replica's clock may still be in yesterday.
func (l *Ledger) Sweep(ctx context.Context) error {
	yesterday := today(l.store).Add(-day).UnixMilli()
	l.mu.Lock()
	maps.DeleteFunc(l.accounts, func(k key, _ *account) bool { return k.day < yesterday })
	l.mu.Unlock()
	_, err := l.store.Exec(ctx, `DELETE FROM budget_use WHERE (day, user_name, budget) IN (
		SELECT day, user_name, budget FROM budget_use WHERE day < $1`+l.store.Dialect().SkipLocked()+`)`, yesterday)
	return err
}
