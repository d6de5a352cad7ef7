package store

import (
	"context"
	"fmt"
)

const (
	// shrinkPages is what one transaction gives up. Fewer free pages are left for
	// the next rows, unless room is short.
	shrinkPages = 256

	// longFreeList bounds the free pages during a deletion, as SQLite searches them
	// all for each one that it gives up.
	longFreeList = 16 << 10

	// rebuildBytes is the most data that is rewritten in one go, while calls wait.
	rebuildBytes = 32 << 20
)

// shrinkSQLite gives the free pages, and the write-ahead log, back to the file system.
func (s *Store) shrinkSQLite(ctx context.Context, afterDeletion bool) error {
	p, err := countPages(ctx, s)
	if err != nil {
		return err
	}
	pressed := afterDeletion && !s.room.files.Room().Ample()
	if !pressed && (p.free < shrinkPages || !p.movable && !afterDeletion) {
		return nil
	}
	if p.movable {
		err = s.dropFreePages(ctx, p.free)
	} else if p.free > p.total/4 {
		err = s.rebuild(ctx, p)
	}
	// The main file shrinks with the checkpoint.
	s.room.borrow()
	s.room.checkpoint(ctx, "TRUNCATE", essentialReaderWait)
	s.room.repay(false)
	return err
}

// shrinkMidway runs between the steps of a deletion. Most can leave their pages
// to the end, and so move no row that a later step deletes.
func (s *Store) shrinkMidway(ctx context.Context) error {
	if s.dialect != SQLite {
		return nil
	}
	p, err := countPages(ctx, s)
	if err != nil || !p.movable {
		return err
	}
	fitting := s.room.fittingPages(p)
	switch excess := p.total - fitting; {
	case excess <= 0 && p.free >= longFreeList:
		return s.dropFreePages(ctx, p.free)
	case excess > 0 && excess <= min(p.free, fitting/2):
		// The log can't start over until these are gone. It has no room to move many more.
		return s.dropFreePages(ctx, excess)
	}
	return nil
}

// dropFreePages moves pages from the file's end into free ones, and cuts the end off.
func (s *Store) dropFreePages(ctx context.Context, count int64) error {
	for step := int64(shrinkPages); count > 0; {
		err := s.Write(Essential(ctx), func(tx *Tx) error {
			// It gives up one page for each row that is read.
			return tx.Query(ctx, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, min(step, count)), nil, func(Row) error { return nil })
		})
		switch {
		case err == nil:
			count -= step
		case isFull(err) && step > 1:
			step /= 4
		default:
			return err
		}
	}
	return nil
}

// makeMovable rebuilds a new store, or a small one of an earlier release, if there is
// room to spare. A store that stays as it is works too, and uses its free pages again.
func (s *Store) makeMovable(ctx context.Context) {
	p, err := countPages(ctx, s)
	room := s.room.files.Room()
	if err != nil || p.movable || min(room.Free, room.FileLimit) < 2*p.used()*p.size+marginBytes {
		return
	}
	_ = s.rebuild(ctx, p)
	s.room.checkpoint(ctx, "TRUNCATE", essentialReaderWait)
}

// rebuild rewrites a small store without its free pages, and makes its pages movable.
// It is one transaction, so a failure changes nothing.
func (s *Store) rebuild(ctx context.Context, p pages) error {
	if p.used()*p.size > rebuildBytes {
		return nil
	}
	s.room.prepare(Essential(ctx))
	// The copy stays in memory, as the folder for temporary files may be full or missing.
	return s.room.runWith(ctx, `PRAGMA temp_store = MEMORY; PRAGMA auto_vacuum = INCREMENTAL`, `VACUUM`, `PRAGMA temp_store = DEFAULT`)
}
