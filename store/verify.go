package store

import (
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"math"

	"github.com/oklog/ulid/v2"
)

// A BrokenChainError says where the audit log was tampered with.
type BrokenChainError struct {
	Problem string
}

func (e *BrokenChainError) Error() string { return "the audit chain is broken: " + e.Problem }

// VerifyChain checks the rows that exist when it starts, and returns how many
// are sound. The first edited or missing row is a *BrokenChainError. progress,
// if set, is called after each page.
func (s *Store) VerifyChain(ctx context.Context, progress func(done, total int64)) (int64, error) {
	if err := s.SealEvents(ctx); err != nil {
		return 0, err
	}
	return s.verifyNewest(ctx, math.MaxInt64, progress)
}

// verifyNewest checks the chain's ends, and up to most of its newest rows.
func (s *Store) verifyNewest(ctx context.Context, most int64, progress func(done, total int64)) (int64, error) {
	for {
		base, head, err := s.chainEnds(ctx)
		if err != nil {
			return 0, err
		}
		if err := s.verifyNoneBeforeBase(ctx, base); err != nil {
			return 0, err
		}
		from := base
		if head.Seq-base.Seq > most {
			page, err := s.eventPage(ctx, `WHERE seq = $1`, head.Seq-most)
			if err != nil {
				return 0, err
			}
			if len(page) == 1 {
				from = linkOf(page[0])
			}
		}
		sound, err := s.verifyBetween(ctx, from, head, progress)
		if _, broken := errors.AsType[*BrokenChainError](err); broken {
			// Rows that a collector deleted meanwhile look missing.
			if moved, _, err := s.chainEnds(ctx); err == nil && moved != base {
				continue
			}
		}
		if err == nil {
			err = s.verifyNonePastHead(ctx, head)
		}
		return sound, err
	}
}

func (s *Store) chainEnds(ctx context.Context) (base, head link, err error) {
	var encodedBase, encodedHead []byte
	if err := s.QueryRow(ctx, `SELECT base, head FROM chain`).Scan(&encodedBase, &encodedHead); err != nil {
		return base, head, err
	}
	if base, err = s.decodeLink(encodedBase, baseLabel); err != nil {
		return base, head, err
	}
	head, err = s.decodeLink(encodedHead, headLabel)
	return base, head, err
}

func (s *Store) verifyNoneBeforeBase(ctx context.Context, base link) error {
	var id string
	err := s.QueryRow(ctx, `SELECT id FROM audit WHERE seq <= $1 ORDER BY seq LIMIT 1`, base.Seq).Scan(&id)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil
	case err != nil:
		return err
	}
	return &BrokenChainError{Problem: fmt.Sprintf("row %s was added before the chain's start", id)}
}

// verifyNonePastHead checks the rows above an earlier head by the head of their
// own snapshot, as writers add rows meanwhile. Unsealed rows are left to the seal.
func (s *Store) verifyNonePastHead(ctx context.Context, earlier link) error {
	past := `seq > $1`
	if s.sealsBehind() {
		past += ` AND seq > last_seq`
	}
	return s.Query(ctx, `SELECT head, seq, audit.id FROM audit, chain WHERE `+past+` ORDER BY seq`, []any{earlier.Seq}, func(row Row) error {
		var encodedHead []byte
		var e Event
		if err := row.Scan(&encodedHead, &e.seq, &e.ID); err != nil {
			return err
		}
		head, err := s.decodeLink(encodedHead, headLabel)
		if err == nil && e.seq > head.Seq {
			return &BrokenChainError{Problem: fmt.Sprintf("row %s was added past the chain's end", e.ID)}
		}
		return err
	})
}

func (s *Store) verifyBetween(ctx context.Context, base, head link, progress func(done, total int64)) (int64, error) {
	previous := base.event()
	hasher := s.newEventHasher()
	for previous.seq < head.Seq {
		page, err := s.eventPage(ctx, `WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT 1000`, previous.seq, head.Seq)
		if err != nil {
			return previous.seq - base.Seq, err
		}
		if len(page) == 0 {
			return previous.seq - base.Seq, missing(previous, head.Seq-previous.seq, "up to row "+head.ID.String())
		}
		var broken *BrokenChainError
		if previous, broken = hasher.follow(previous, page); broken != nil {
			return previous.seq - base.Seq, broken
		}
		if progress != nil {
			progress(previous.seq-base.Seq, head.Seq-base.Seq)
		}
	}
	return head.Seq - base.Seq, nil
}

func linkOf(e *Event) link {
	l := link{Seq: e.seq}
	l.ID, _ = ulid.Parse(e.ID) // the id only words a report, so an edited one may stay zero
	copy(l.Hash[:], e.Hash)
	return l
}

// event is as much of a row as the next row's check needs.
func (l link) event() *Event { return &Event{seq: l.Seq, Hash: l.Hash[:], ID: l.ID.String()} }

// follow checks the rows that come after previous, and returns the last sound one.
func (h *eventHasher) follow(previous *Event, rows []*Event) (*Event, *BrokenChainError) {
	for _, e := range rows {
		if gap := e.seq - previous.seq - 1; gap > 0 {
			return previous, missing(previous, gap, "before row "+e.ID)
		}
		if !hmac.Equal(e.Hash, h.sum(previous.Hash, e)) {
			return previous, &BrokenChainError{Problem: fmt.Sprintf("row %s was edited", e.ID)}
		}
		previous = e
	}
	return previous, nil
}

func missing(previous *Event, count int64, until string) *BrokenChainError {
	what, after := fmt.Sprintf("%d rows are", count), "after row "+previous.ID
	if count == 1 {
		what = "1 row is"
	}
	if previous.ID == (ulid.ULID{}).String() {
		after = "at the start"
	}
	return &BrokenChainError{Problem: fmt.Sprintf("%s missing %s, %s", what, after, until)}
}
