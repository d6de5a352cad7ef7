package store

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// sealDelay lets rows gather, so that many share one seal.
	sealDelay      = 200 * time.Millisecond
	sealRetryDelay = time.Second

	// sealWait bounds a seal that holds up a Write or Close.
	sealWait = 3 * time.Second
)

// A sealer adds to the chain the rows that Postgres has appended, whichever replica
// wrote them. It replaces each row's MAC with its hash, and moves the head.
type sealer struct {
	// turn keeps all but one of this process's goroutines from spending a connection on waiting.
	turn chan struct{}

	// headEdited makes each append look at the head first, so that refused ones leave no rows.
	headEdited atomic.Bool

	mu     sync.Mutex
	timer  *time.Timer // set while rows of this process may be unsealed
	again  bool        // some were added since the timer's seal began
	closed bool
}

func (s *Store) newContentHasher() *eventHasher {
	return &eventHasher{mac: hmac.New(sha256.New, s.keys.unsealed)}
}

// sumUnsealed is the MAC of a row as its writer knows it: with only the end of its id, and
// no QueryID if that is to be the id. With first, that fixes the rest of the id too.
func (h *eventHasher) sumUnsealed(e Event, first bool) []byte {
	e.seq = 0
	if first {
		e.seq = 1
	}
	return h.sum(nil, &e)
}

// SealEvents adds to the chain every row that is on disk. A process does that by itself
// for its own rows, and before it reads the log, so this is for those of one that was killed.
func (s *Store) SealEvents(ctx context.Context) error {
	_, err := s.sealEvents(ctx)
	return err
}

// UnsealedEvents counts the rows that are on disk, and not yet in the chain.
func (s *Store) UnsealedEvents(ctx context.Context) (int64, error) {
	if !s.sealsBehind() {
		return 0, nil
	}
	head, lastSeq, err := s.readTail(ctx, s)
	return max(lastSeq-head.Seq, 0), err
}

func (s *Store) readTail(ctx context.Context, r Reader) (head link, lastSeq int64, err error) {
	var encoded []byte
	if err := r.QueryRow(ctx, `SELECT head, last_seq FROM chain`).Scan(&encoded, &lastSeq); err != nil {
		return head, 0, err
	}
	head, err = s.decodeLink(encoded, headLabel)
	return head, lastSeq, err
}

// sealEvents returns the seq through which rows have their hash, also beside an error.
func (s *Store) sealEvents(ctx context.Context) (through int64, err error) {
	if !s.sealsBehind() {
		return math.MaxInt64, nil
	}
	ctx = asGateway(ctx)
	head, lastSeq, err := s.readTail(ctx, s)
	if err != nil || head.Seq >= lastSeq {
		return head.Seq, err
	}
	select {
	case s.sealer.turn <- struct{}{}:
		defer func() { <-s.sealer.turn }()
	case <-ctx.Done():
		return head.Seq, classify(ctx.Err())
	}
	for through = head.Seq; through < lastSeq; {
		next, err := s.sealPage(ctx)
		if err != nil || next <= through {
			return through, err
		}
		through = next
	}
	return through, nil
}

// sealPage returns the head's new seq. The chain is locked only by the last statement.
func (s *Store) sealPage(ctx context.Context) (through int64, err error) {
	const pageRows = 5000
	err = s.transact(ctx, func(tx *Tx) error {
		tx.QueueLock("seal")
		head, lastSeq, err := s.readTail(ctx, tx)
		if through = head.Seq; err != nil || head.Seq >= lastSeq {
			return err
		}
		page, err := s.eventPageIn(ctx, tx, `WHERE seq > $1 AND seq <= $2 ORDER BY seq LIMIT $3`, head.Seq, lastSeq, pageRows)
		if err != nil {
			return err
		}
		next, seqs, hashes := s.linkUnsealed(head, page)
		if len(page) == 0 {
			next.Seq = lastSeq // so that verify misses the rows
		}
		through = next.Seq
		tx.Queue(`UPDATE audit SET hash = sealed.hash FROM unnest($1::int8[], $2::bytea[]) AS sealed (seq, hash)
			WHERE audit.seq = sealed.seq AND audit.seq > $3 AND audit.seq <= $4`, seqs, hashes, head.Seq, next.Seq)
		tx.Queue(`UPDATE chain SET head = $1`, s.encodeLink(next, headLabel))
		return nil
	})
	return through, err
}

// linkUnsealed returns the hashes of the rows that are as their writer left them. Any other
// keeps what it has, and the chain goes on from that: verify names the row, and the log lives on.
func (s *Store) linkUnsealed(head link, rows []*Event) (_ link, seqs []int64, hashes [][]byte) {
	chain, content := s.newEventHasher(), s.newContentHasher()
	for _, e := range rows {
		written := *e
		written.ID = e.ID[min(tickLength, len(e.ID)):]
		if e.QueryID == e.ID {
			written.QueryID = ""
		}
		id := linkOf(e).ID
		first := tickOf(id) == max(tickOf(head.ID)+1, e.Time<<tickBits)
		inPlace := e.ID == id.String() && (first || tickOf(id) == tickOf(head.ID) && id.Compare(head.ID) > 0)
		if inPlace && hmac.Equal(e.Hash, content.sumUnsealed(written, first)) {
			e.Hash = chain.sum(head.Hash[:], e)
			seqs, hashes = append(seqs, e.seq), append(hashes, e.Hash)
		}
		head = linkOf(e)
	}
	return head, seqs, hashes
}

// readSealed has read show every row that is on disk, with its hash. If the store can only be
// read, it shows the rows that are sealed, or the failure in place of none.
func (s *Store) readSealed(ctx context.Context, read func(through int64) ([]*Event, error)) ([]*Event, error) {
	through, unsealed := s.sealEvents(ctx)
	if _, broken := errors.AsType[*BrokenChainError](unsealed); broken {
		through, unsealed = math.MaxInt64, nil // the rows are evidence, and none will get another hash
	}
	if unsealed != nil && through == 0 {
		return nil, unsealed
	}
	events, err := read(through)
	if err == nil && len(events) == 0 {
		err = unsealed
	}
	return events, err
}

// sealNow sets the hashes of events that were committed together. If it fails, they are sealed later.
func (s *Store) sealNow(ctx context.Context, events []*Event) {
	if len(events) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, sealWait)
	defer cancel()
	first, last := events[0].seq, events[len(events)-1].seq
	if through, _ := s.sealEvents(ctx); through < last {
		return
	}
	_ = s.Query(ctx, `SELECT seq, hash FROM audit WHERE seq BETWEEN $1 AND $2`, []any{first, last}, func(row Row) error {
		var e Event
		err := row.Scan(&e.seq, &e.Hash)
		if err == nil {
			events[e.seq-first].Hash = e.Hash
		}
		return err
	})
}

// sealSoon follows each append.
func (s *Store) sealSoon() {
	s.sealer.mu.Lock()
	defer s.sealer.mu.Unlock()
	if s.sealer.again = true; s.sealer.timer == nil && !s.sealer.closed {
		s.sealer.timer = time.AfterFunc(sealDelay, s.sealInBackground)
	}
}

// sealInBackground has nobody to tell of a failure. UnsealedEvents shows it.
func (s *Store) sealInBackground() {
	s.sealer.mu.Lock()
	s.sealer.again = false
	s.sealer.mu.Unlock()

	err := s.SealEvents(context.Background())

	s.sealer.mu.Lock()
	defer s.sealer.mu.Unlock()
	switch {
	case s.sealer.closed:
	case err != nil:
		s.sealer.timer.Reset(sealRetryDelay)
	case s.sealer.again:
		s.sealer.timer.Reset(sealDelay)
	default:
		s.sealer.timer = nil
	}
}

// stopSealing leaves no row of this process unsealed, unless the store is down.
func (s *Store) stopSealing() {
	s.sealer.mu.Lock()
	timer := s.sealer.timer
	s.sealer.timer, s.sealer.closed = nil, true
	s.sealer.mu.Unlock()
	if timer != nil {
		timer.Stop()
		ctx, cancel := context.WithTimeout(context.Background(), sealWait)
		defer cancel()
		_ = s.SealEvents(ctx) // the next process does it otherwise
	}
}
