package store

import (
	"context"
	"crypto/rand"
	"encoding/binary"

	"github.com/oklog/ulid/v2"
)

// An id on Postgres has two parts. The server gives each commit a tick above the last
// one, which is the time in 1,024ths of a millisecond and spells the id's first 12
// characters. The writer chooses the rest, rising within the commit.
const (
	tickLength = 12
	tickBits   = 10
)

func tickOf(id ulid.ULID) int64 { return int64(binary.BigEndian.Uint64(id[:]) >> (16 - tickBits)) }

// appendPostgres takes a column's values as one array, so that one prepared statement
// serves groups of any size. The chain's row lock puts ids in commit order.
//
// Unless $1 is 0, it writes nothing and returns no row if a step of the generation since
// $1 concerns one of the subjects in $2. A step that commits while it waits for the lock
// is missing from its snapshot of changes, and so counts as concerning everything.
const appendPostgres = `WITH
	harmless AS (SELECT ARRAY(SELECT subject FROM changes
		WHERE $1::int8 > 0 AND generation > $1 AND subject <> ALL ($2::text[]) ORDER BY generation) AS subjects),
	moved AS (
		UPDATE chain SET last_seq = last_seq + cardinality($4::text[]),
			last_tick = CASE WHEN cardinality($4::text[]) = 0 THEN last_tick ELSE GREATEST(last_tick + 1, $3) END
		FROM harmless WHERE $1 = 0 OR generation = $1 + cardinality(subjects)
		RETURNING generation, subjects, head, last_seq, (
			SELECT string_agg(substr('` + ulid.Encoding + `', (last_tick >> shift & 31)::int + 1, 1), '' ORDER BY shift DESC)
			FROM generate_series(0, 55, 5) AS shift) AS tick),
	logged AS (INSERT INTO audit (` + eventColumns + `, trace_id)
		SELECT tick || id_end, COALESCE(NULLIF(query_id, ''), tick || id_end), event_type, user_name, mcp_token_id, tool, tenant_id, database_name,
			agent_name, agent_version, agent_intent, payload, last_seq - cardinality($4::text[]) + place, $18, $19, mac, trace_id
		FROM moved, unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[], $11::text[],
			$12::text[], $13::text[], $14::text[], $15::text[], $16::text[], $17::bytea[])
		WITH ORDINALITY AS e (id_end, query_id, event_type, user_name, mcp_token_id, tool, tenant_id, database_name,
			agent_name, agent_version, agent_intent, payload, trace_id, mac, place)),
	tally AS (SELECT * FROM unnest($20::int8[], $21::text[], $22::text[], $23::int8[], $24::int8[], $25::int8[], $26::int8[])
		WITH ORDINALITY AS t (day, user_name, budget, used_rows, used_bytes, rows_per_day, bytes_per_day, place)),
	total AS (` + insertUse + `SELECT day, user_name, budget, used_rows, used_bytes, rows_per_day, bytes_per_day FROM moved, tally` + addToUse + ` RETURNING *)
	SELECT generation, subjects, head, last_seq, tick,
		ARRAY(SELECT ARRAY[total.used_rows, total.used_bytes] FROM total JOIN tally USING (day, user_name, budget) ORDER BY place)
	FROM moved`

// An unsealedAppend is one run of appendPostgres. Each row has a MAC of its content in
// place of its hash, so a writer need not know the row before its own. See sealer.
type unsealedAppend struct {
	// If since is set, no subject may have changed after that generation.
	since    int64
	subjects []string

	events  []*Event
	tallies []Tally
	idEnds  []string
	now     int64

	// The rest is the answer. tick stays empty if nothing was written.
	generation int64
	harmless   []string
	head       []byte
	lastSeq    int64
	tick       string
	totals     []int64
}

// sealsBehind is true if audit rows join the chain after their commit.
func (s *Store) sealsBehind() bool { return s.dialect == Postgres && !s.lacksChanges }

// appendUnsealed is AppendEntries in one round trip, unless a basis has changed.
func (s *Store) appendUnsealed(ctx context.Context, tallies []Tally, entries []Entry) (generation int64, err error) {
	for {
		known := s.KnownVersion().Generation
		events, a := s.freshEvents(entries), &unsealedAppend{subjects: []string{}}
		if len(events)+len(tallies) == 0 {
			return known, nil
		}
		for _, e := range entries {
			if e.Basis.Generation != 0 && !e.Stale {
				a.since, a.subjects = known, append(a.subjects, e.Basis.Subjects[:]...)
			}
		}
		err := s.transact(ctx, func(tx *Tx) (err error) {
			tx.events, tx.tallies, tx.appended = events, tallies, a
			if s.sealer.headEdited.Load() {
				_, err = tx.readChain(ctx, "")
			}
			return err
		})
		if err != nil {
			return 0, err
		}
		if a.tick != "" {
			return a.generation, s.afterUnsealedAppend(a)
		}
		if err := s.changes.catchUp(ctx, s); err != nil {
			return 0, err
		}
	}
}

func (s *Store) afterUnsealedAppend(a *unsealedAppend) error {
	if a.since != 0 {
		steps := make([]change, len(a.harmless))
		for i, subject := range a.harmless {
			steps[i] = change{a.since + int64(i) + 1, subject}
		}
		s.changes.learn(a.since, a.generation, steps)
	}
	return s.checkHead(a.head)
}

// checkHead keeps anything from resting on a row that can never be sealed.
func (s *Store) checkHead(encoded []byte) error {
	_, err := s.decodeLink(encoded, headLabel)
	if s.sealer.headEdited.Store(err != nil); err != nil {
		return appendError(err)
	}
	return nil
}

// beforeUnsealedAppend makes sure that the fence stands before the COMMIT leaves, and
// that the rows can be sealed.
func (t *Tx) beforeUnsealedAppend(ctx context.Context) error {
	if !t.store.sealsBehind() || len(t.events) == 0 {
		return nil
	}
	if t.headAtStart == nil {
		ctx, cancel := t.bound(ctx)
		defer cancel()
		if err := t.sendQueued(ctx); err != nil {
			return classify(err)
		}
	}
	return t.store.checkHead(t.headAtStart)
}

func (t *Tx) queueUnsealedAppend() {
	if t.appended == nil {
		t.appended = &unsealedAppend{subjects: []string{}}
	}
	a := t.appended
	a.events, a.tallies, a.now = t.events, t.tallies, t.store.Now().UnixMilli()
	args := append([]any{a.since, a.subjects, a.now << tickBits}, a.eventArgs(t.store.newContentHasher())...)
	// Left to itself, Postgres plans each append anew for its few rows, which costs more than running it.
	t.Queue(`SET LOCAL plan_cache_mode = force_generic_plan`)
	t.pipeline.queued = append(t.pipeline.queued, statement{
		query: appendPostgres,
		args:  append(args, tallyArgs(a.tallies)...),
		dest:  []any{&a.generation, &a.harmless, &a.head, &a.lastSeq, &a.tick, &a.totals},
	})
}

func (a *unsealedAppend) eventArgs(hasher *eventHasher) (args []any) {
	const textColumns = 13
	n := len(a.events)
	texts, macs := make([]string, textColumns*n), make([][]byte, n)
	id := ulid.MustNew(0, rand.Reader)
	id[8] &= 0x7f // so that counting on never reaches the tick
	for i, e := range a.events {
		if e.QueryID == e.ID { // left from a try that failed
			e.QueryID = ""
		}
		e.ID, e.Hash, e.Time, e.SchemaVersion = "", nil, a.now, eventSchemaVersion
		e.replaceInvalidText()
		id = nextID(id, 0)
		row := *e
		row.ID = id.String()[tickLength:]
		for column, text := range row.texts() {
			texts[column*n+i] = *text
		}
		texts[11*n+i], texts[12*n+i], macs[i] = string(e.Payload), e.TraceID, hasher.sumUnsealed(row, i == 0)
	}
	a.idEnds = texts[:n]
	for column := range textColumns {
		args = append(args, texts[column*n:][:n])
	}
	return append(args, macs, a.now, eventSchemaVersion)
}

func tallyArgs(tallies []Tally) []any {
	n := len(tallies)
	texts, numbers := make([]string, 2*n), make([]int64, 5*n)
	for i, t := range tallies {
		texts[i], texts[n+i] = t.User, t.Budget
		for column, number := range [...]int64{t.Day, t.Rows, t.Bytes, t.RowsPerDay, t.BytesPerDay} {
			numbers[column*n+i] = number
		}
	}
	return []any{numbers[:n], texts[:n], texts[n:], numbers[n : 2*n], numbers[2*n : 3*n], numbers[3*n : 4*n], numbers[4*n:]}
}

// identify passes the answer on to the events and the tallies.
func (a *unsealedAppend) identify() {
	if a.tick == "" {
		return
	}
	for i, e := range a.events {
		e.seq, e.ID = a.lastSeq-int64(len(a.events)-1-i), a.tick+a.idEnds[i]
		if e.QueryID == "" {
			e.QueryID = e.ID
		}
	}
	for i := range len(a.totals) / 2 {
		a.tallies[i].TotalRows, a.tallies[i].TotalBytes = a.totals[2*i], a.totals[2*i+1]
	}
}

// find stands in for an answer that was lost. It returns ErrNotFound if the rows are not there.
func (a *unsealedAppend) find(ctx context.Context, r Reader) error {
	return r.QueryRow(ctx, `SELECT seq, left(id, $1) FROM audit WHERE id >= $2 AND substr(id, $1 + 1) = $3`,
		tickLength, ulid.MustNew(uint64(a.now), nil).String(), a.idEnds[len(a.idEnds)-1]).Scan(&a.lastSeq, &a.tick)
}
