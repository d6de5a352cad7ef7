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
	"strconv"
	"strings"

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
	headMark = "head"
	baseMark = "base"
)

func (s *Store) encodeLink(l link, mark string) []byte {
	encoded := slices.Concat(binary.BigEndian.AppendUint64(nil, uint64(l.Seq)), l.ID[:], l.Hash[:])
	mac := hmac.New(sha256.New, s.keys.chain)
	mac.Write([]byte(mark))
	mac.Write(encoded)
	return mac.Sum(encoded)
}

func (s *Store) decodeLink(encoded []byte, mark string) (link, error) {
	var l link
	if _, err := binary.Decode(encoded, binary.BigEndian, &l); err != nil || !hmac.Equal(encoded, s.encodeLink(l, mark)) {
		return link{}, &BrokenChainError{Problem: "the record of the chain's " + mark + " was edited"}
	}
	return l, nil
}

type chainState struct {
	generation int64
	head       link
}

// Generation locks the chain, and returns the generation. It can't move until
// the transaction ends. The transaction should take no lock after this one.
func (t *Tx) Generation(ctx context.Context) (int64, error) {
	if t.chain != nil {
		return t.chain.generation, nil
	}
	var state chainState
	var head []byte
	err := t.QueryRow(ctx, `SELECT generation, head FROM chain`+t.Dialect().ForUpdate()).Scan(&state.generation, &head)
	if err != nil {
		return 0, err
	}
	if state.head, err = t.store.decodeLink(head, headMark); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	t.chain = &state
	return state.generation, nil
}

// extendChain writes the queued events. Ids and hashes are assigned under the
// chain lock, so their order is the order of commits, on every replica.
func (t *Tx) extendChain(ctx context.Context) error {
	if len(t.events) == 0 && !t.invalidate {
		return nil
	}
	generation, err := t.Generation(ctx)
	if err != nil {
		return err
	}
	if t.invalidate {
		generation++
	}
	head, now := t.chain.head, t.store.Now().UnixMilli()
	hasher := t.store.newEventHasher()
	for _, e := range t.events {
		head.Seq++
		head.ID = nextID(head.ID, now)
		e.seq, e.ID, e.Time, e.SchemaVersion = head.Seq, head.ID.String(), now, eventSchemaVersion
		if e.QueryID == "" {
			e.QueryID = e.ID
		}
		e.scrub()
		e.Hash = hasher.sum(head.Hash[:], e)
		copy(head.Hash[:], e.Hash)
	}
	if err := t.insertEvents(ctx); err != nil {
		return err
	}
	_, err = t.Exec(ctx, `UPDATE chain SET generation = $1, head = $2`, generation, t.store.encodeLink(head, headMark))
	return err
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

func (t *Tx) insertEvents(ctx context.Context) error {
	// Postgres charges by the round trip, and SQLite by the statement's size.
	perStatement := 1
	if t.Dialect() == Postgres {
		perStatement = 64
	}
	var values []any
	var query string
	for events := range slices.Chunk(t.events, perStatement) {
		if len(values) != len(events)*eventColumnCount {
			query = `INSERT INTO audit (` + eventColumns + `) VALUES ` + Placeholders(len(events), eventColumnCount)
		}
		values = values[:0]
		for _, e := range events {
			values = e.appendValues(values)
		}
		if _, err := t.Exec(ctx, query, values...); err != nil {
			// Only a tampered log has a row past its head. It records nothing more.
			return fmt.Errorf("%w: append to the audit log: %w", ErrUnavailable, err)
		}
	}
	return nil
}

// Placeholders returns the parameters of a VALUES list: "($1,$2),($3,$4)".
func Placeholders(rows, columns int) string {
	var b strings.Builder
	for i := range rows * columns {
		switch {
		case i == 0:
			b.WriteString("($")
		case i%columns == 0:
			b.WriteString("),($")
		default:
			b.WriteString(",$")
		}
		b.WriteString(strconv.Itoa(i + 1))
	}
	return b.String() + ")"
}

type eventHasher struct {
	mac hash.Hash
	buf []byte
}

func (s *Store) newEventHasher() *eventHasher {
	return &eventHasher{mac: hmac.New(sha256.New, s.keys.chain)}
}

// sum is the HMAC of the previous hash and every column. Each text follows its
// length, so no byte can move from one column to the next.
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
	return h.mac.Sum(nil)
}
