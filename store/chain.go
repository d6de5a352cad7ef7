package store

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math/bits"
	"slices"

	"github.com/oklog/ulid/v2"
)

// A link is a place in the chain. The zero link is its start.
type link struct {
	Seq  int64
	ID   ulid.ULID
	Hash [sha256.Size]byte
}

// The chain's two ends are stored under a MAC, or someone who can edit the
// store could cut rows off either end and move the end to match.
const (
	headLabel = "head"
	baseLabel = "base"
)

// traceLabel starts the second MAC of a row that has a trace.
const traceLabel = "trace"

func (s *Store) encodeLink(l link, label string) []byte {
	encoded := slices.Concat(binary.BigEndian.AppendUint64(nil, uint64(l.Seq)), l.ID[:], l.Hash[:])
	mac := hmac.New(sha256.New, s.keys.chain)
	mac.Write([]byte(label))
	mac.Write(encoded)
	return mac.Sum(encoded)
}

func (s *Store) decodeLink(encoded []byte, label string) (link, error) {
	var l link
	if _, err := binary.Decode(encoded, binary.BigEndian, &l); err != nil || !hmac.Equal(encoded, s.encodeLink(l, label)) {
		return link{}, &BrokenChainError{Problem: "the record of the chain's " + label + " was edited"}
	}
	return l, nil
}

type chainState struct {
	generation int64
	head       link
	encoded    []byte // head, as it is stored
}

// Generation locks the chain, and returns the generation. It can't move until
// the transaction ends. The transaction should take no lock after this one, and
// end soon: every call on every replica waits for it.
func (t *Tx) Generation(ctx context.Context) (int64, error) {
	if t.chain == nil {
		state, err := t.readChain(ctx, t.Dialect().ForUpdate())
		if err != nil {
			return 0, err
		}
		t.chain = &state
	}
	return t.chain.generation, nil
}

// readChain takes an edited head for an outage, as no row can follow it.
func (t *Tx) readChain(ctx context.Context, lock string) (state chainState, err error) {
	if err := t.QueryRow(ctx, `SELECT generation, head FROM chain`+lock).Scan(&state.generation, &state.encoded); err != nil {
		return state, err
	}
	if state.head, err = t.store.decodeLink(state.encoded, headLabel); err != nil {
		return state, appendError(err)
	}
	return state, nil
}

// extendChain moves the generation and writes the events, or queues what does.
func (t *Tx) extendChain(ctx context.Context) error {
	t.queueChanges()
	if len(t.events)+len(t.tallies) == 0 {
		return nil
	}
	if t.store.sealsBehind() {
		t.queueUnsealedAppend()
		return nil
	}
	if _, err := t.Generation(ctx); err != nil {
		return err
	}
	next, write := t.store.linkEvents(*t.chain, t.events), t.appendSQLite
	if t.Dialect() == Postgres {
		write = t.appendToOldPostgres
	}
	if err := write(ctx, next); err != nil {
		return appendError(err)
	}
	t.chain = &next
	return nil
}

// appendError makes any failure an outage. Only a tampered log has a row in the way
// of the next one, and it records nothing more.
func appendError(err error) error {
	return fmt.Errorf("%w: append to the audit log: %w", ErrUnavailable, err)
}

// linkEvents gives events their places after a head, and returns the new one. They
// are written only under the chain's lock and if that head still stands, so the
// order of ids and hashes is the order of commits, on every replica.
func (s *Store) linkEvents(state chainState, events []*Event) chainState {
	head, now, hasher := &state.head, s.Now().UnixMilli(), s.newEventHasher()
	for _, e := range events {
		head.Seq++
		head.ID = nextID(head.ID, now)
		alone := e.QueryID == e.ID // both are empty, or are left from a try that failed
		e.seq, e.ID, e.Time, e.SchemaVersion = head.Seq, head.ID.String(), now, eventSchemaVersion
		if alone || e.QueryID == "" {
			e.QueryID = e.ID
		}
		e.replaceInvalidText()
		e.Hash = hasher.sum(head.Hash[:], e)
		copy(head.Hash[:], e.Hash)
	}
	state.encoded = s.encodeLink(*head, headLabel)
	return state
}

// nextID returns a ULID above last, also when the clock steps back.
func nextID(last ulid.ULID, now int64) ulid.ULID {
	if uint64(now) > last.Time() {
		return ulid.MustNew(uint64(now), rand.Reader)
	}
	low, carry := bits.Add64(binary.BigEndian.Uint64(last[8:]), 1, 0)
	binary.BigEndian.PutUint64(last[8:], low)
	binary.BigEndian.PutUint64(last[:8], binary.BigEndian.Uint64(last[:8])+carry)
	return last
}

type eventHasher struct {
	mac hash.Hash
	buf []byte
}

func (s *Store) newEventHasher() *eventHasher {
	return &eventHasher{mac: hmac.New(sha256.New, s.keys.chain)}
}

// sum is the HMAC of the previous hash and every column. Each text follows its
// length, so no byte can move from one column to the next. A trace id goes into
// a second MAC over the first, so a row without one has the same hash in every format.
func (h *eventHasher) sum(previous []byte, e *Event) []byte {
	b := h.buf[:0]
	b = append(b, previous...)
	for _, n := range [...]int64{e.seq, e.Time, e.SchemaVersion} {
		b = binary.BigEndian.AppendUint64(b, uint64(n))
	}
	for _, text := range e.texts() {
		b = append(binary.AppendUvarint(b, uint64(len(*text))), *text...)
	}
	h.buf = b
	h.mac.Reset()
	h.mac.Write(b)
	h.mac.Write(e.Payload)
	sum := h.mac.Sum(nil)
	if e.TraceID == "" {
		return sum
	}
	h.buf = append(append(append(b[:0], traceLabel...), sum...), e.TraceID...)
	h.mac.Reset()
	h.mac.Write(h.buf)
	return h.mac.Sum(sum[:0])
}
