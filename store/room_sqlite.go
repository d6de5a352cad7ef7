package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gatehouse/gatehouse/store/internal/disk"
)

const (
	// Ordinary writes leave this much for essential ones: on the disk, and below a file size limit.
	marginBytes = 128 << 10
	marginPages = 16

	// leastPages is what a call's rows may need. With less, every ordinary write is
	// refused, so that a probe does not pass while calls fail.
	leastPages = 8

	// mostPages is SQLite's own limit.
	mostPages = 1<<32 - 2

	// A checkpoint holds up every call while it waits for readers.
	ordinaryReaderWait  = 20 * time.Millisecond
	essentialReaderWait = 250 * time.Millisecond
	patientEvery        = 16
)

type essentialKey struct{}

// Essential lets the writes under a context use the room that a SQLite store holds
// back on a full disk. It is for the few small ones without which nobody could
// free any, such as those of a server's start.
func Essential(ctx context.Context) context.Context {
	return context.WithValue(ctx, essentialKey{}, true)
}

func isEssential(ctx context.Context) bool { return ctx.Value(essentialKey{}) != nil }

// A roomGuard keeps a SQLite store able to delete. A deletion is a write: it needs room
// in the write-ahead log, which can start over only once a checkpoint has copied its pages
// to the main file. SQLite accepts commits that no checkpoint has room for, and keeps
// quiet when one fails. So where room is short, the guard checkpoints early and refuses
// such commits. Against other files that fill the disk, it has the reserve.
//
// A Postgres store has a nil guard, whose prepare and repay do nothing.
type roomGuard struct {
	files  disk.Files
	writer *sql.DB

	// capped is set while the writer has a max_page_count.
	capped atomic.Bool

	// blockedTries counts the checkpoints in a row that a reader kept from emptying the log.
	blockedTries atomic.Int64
}

func newRoomGuard(e engine) *roomGuard {
	if e.dialect != SQLite {
		return nil
	}
	return &roomGuard{files: disk.Of(e.path), writer: e.writer}
}

// letsCallsPass reports that a call's rows need neither prepare nor admit. The first
// call makes the reserve, so a store that serves none has no such file.
func (g *roomGuard) letsCallsPass() bool {
	room := g.files.Room()
	if room.Ample() || !room.HasReserve {
		g.files.Refill(room, true)
	}
	return room.Ample() && !g.capped.Load()
}

// prepare comes before a transaction, and reports whether that needs admit.
func (g *roomGuard) prepare(ctx context.Context) (short bool) {
	if g == nil {
		return false
	}
	room := g.files.Room()
	if room.Ample() {
		return g.capped.Load()
	}
	wal := g.files.WALSize()
	long := wal > min(room.FullReserve, (room.Free+wal)/4)
	switch {
	case !isEssential(ctx):
		if long {
			g.truncateLog(ctx)
		}
	case g.borrow() || long:
		// The log keeps its blocks, which another file might take.
		g.checkpoint(ctx, "RESTART", essentialReaderWait)
	}
	return true
}

func (g *roomGuard) truncateLog(ctx context.Context) {
	wait := ordinaryReaderWait
	// Waiting for a long read only slows every call. But short ones that overlap leave no gap by themselves.
	if g.blockedTries.Add(1)%patientEvery != 1 {
		wait = 0
	}
	if g.checkpoint(ctx, "TRUNCATE", wait); g.files.WALSize() == 0 {
		g.blockedTries.Store(0)
	}
}

// admit starts a transaction. It holds the write lock, so its figures stay true.
func (g *roomGuard) admit(ctx context.Context, tx *Tx) error {
	room := g.files.Room()
	p, err := countPages(ctx, tx)
	if err != nil {
		return err
	}
	most := min(room.FileLimit/p.size, mostPages)
	if !room.Ample() && !isEssential(ctx) {
		spare := room.Unreserved() - g.unwritten(p) - marginBytes
		if spare < 0 || p.total > most {
			return errNoRoom
		}
		// A new page is written twice: to the log, and to the main file.
		most = max(p.total, min(most-marginPages, p.total+spare/2/p.size))
		if most-p.used() < leastPages {
			return errNoRoom
		}
		g.files.Refill(room, false)
	}
	g.capped.Store(true)
	if err := tx.QueryRow(ctx, fmt.Sprint(`PRAGMA max_page_count = `, max(most, 1))).Scan(&most); err != nil {
		return err
	}
	g.capped.Store(most < mostPages)
	return nil
}

// unwritten is how much the next checkpoint adds to the main file.
func (g *roomGuard) unwritten(p pages) int64 { return max(p.total*p.size-g.files.MainSize(), 0) }

// fittingPages is how many the main file has room for. With more, no checkpoint succeeds.
func (g *roomGuard) fittingPages(p pages) int64 {
	room := g.files.Room()
	return min(room.FileLimit, g.files.MainSize()+room.Free+room.Reserved) / p.size
}

// borrow releases the reserve if the disk is about full. repay must follow.
func (g *roomGuard) borrow() bool {
	room := g.files.Room()
	full := room.Free < room.FullReserve+marginBytes
	if full {
		g.files.Release()
	}
	return full
}

// repay takes back what it can at once, before another file does.
func (g *roomGuard) repay(create bool) {
	if g != nil {
		g.files.Refill(g.files.Room(), create)
	}
}

// checkpoint reports no failure: the next write meets the same cause, or does without.
func (g *roomGuard) checkpoint(ctx context.Context, mode string, readerWait time.Duration) {
	_ = g.runWith(ctx,
		fmt.Sprint(`PRAGMA busy_timeout = `, readerWait.Milliseconds()),
		`PRAGMA wal_checkpoint(`+mode+`)`,
		fmt.Sprint(`PRAGMA busy_timeout = `, sqliteLockWait.Milliseconds()))
}

// runWith runs a statement outside any transaction, between a setting and its reset.
func (g *roomGuard) runWith(ctx context.Context, set, statement, reset string) error {
	conn, err := g.writer.Conn(ctx)
	if err != nil {
		return classify(err)
	}
	ctx = context.WithoutCancel(ctx)
	_, err = conn.ExecContext(ctx, set+"; "+statement)
	_, notReset := conn.ExecContext(ctx, reset)
	return classify(errors.Join(err, notReset, conn.Close()))
}

// pages describes a SQLite store, with what its write-ahead log holds.
type pages struct {
	total, free, size int64

	// movable is set if the store can give up free pages a few at a time.
	movable bool
}

func (p pages) used() int64 { return p.total - p.free }

func countPages(ctx context.Context, r Reader) (p pages, err error) {
	err = r.QueryRow(ctx, `SELECT page_count, freelist_count, page_size, auto_vacuum <> 0
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size, pragma_auto_vacuum`).Scan(&p.total, &p.free, &p.size, &p.movable)
	return p, err
}
