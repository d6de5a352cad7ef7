package trail

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

const (
	blockRows = 512
	hourMS    = int64(time.Hour / time.Millisecond)

	// oldestRow is NULL for an empty log, and then no block compares above it.
	oldestRow = `(SELECT min(seq) FROM audit)`
)

// A gap is a run of rows that no block covers. It is empty if from is above to.
type gap struct {
	from, to int64

	// inner is set if a block follows, so the gap will never grow.
	inner bool
}

func firstGap(ctx context.Context, r store.Reader) (gap, error) {
	var oldest, newest, first, last int64
	err := r.QueryRow(ctx, `SELECT COALESCE(`+oldestRow+`, 1), COALESCE((SELECT max(seq) FROM audit), 0),
		COALESCE((SELECT min(block) FROM audit_blocks WHERE block >= `+oldestRow+`), 0),
		COALESCE((SELECT last_seq FROM audit_blocks WHERE block >= `+oldestRow+` ORDER BY block DESC LIMIT 1), 0)`,
	).Scan(&oldest, &newest, &first, &last)
	if first > oldest {
		return gap{oldest, first - 1, true}, err
	}
	return gap{max(oldest, last+1), newest, false}, err
}

// summarize leaves the newest rows alone while they are fewer than atLeast.
func (t *Trail) summarize(ctx context.Context, atLeast int64, until time.Time) (done bool, err error) {
	for {
		g, err := firstGap(ctx, t.store)
		if err != nil || !g.inner && g.to-g.from+1 < atLeast {
			return err == nil, err
		}
		b, err := t.readBlock(ctx, g)
		if err != nil {
			return false, err
		}
		var written bool
		err = t.store.Write(ctx, func(tx *store.Tx) error {
			if err := tx.Lock(ctx, "audit summary"); err != nil {
				return err
			}
			// Another replica, or a deletion, may have come between.
			now, err := firstGap(ctx, tx)
			if written = err == nil && now.from == g.from && now.to >= b.last; !written {
				return err
			}
			return b.write(ctx, tx)
		})
		if err != nil {
			return false, err
		}
		// On a busy gateway there is always one more row.
		if done = written && !g.inner && b.last >= g.to; done || time.Now().After(until) {
			return done, nil
		}
	}
}

// A likeness is what the lines of a group share.
type likeness struct {
	hour                          int64
	kind                          Kind
	table, user, credential, tool string
}

type block struct {
	first, last int64
	hours       map[int64]Count
	groups      map[likeness][]byte
	strays      map[int64]string

	// started has the calls that start in this block. verdicts has the payloads
	// that were decoded, as most are the same.
	started  map[string]bool
	verdicts map[string]verdict
}

// A verdict is the part of a DECIDED row's payload that searches go by.
type verdict struct {
	Decision Kind     `json:"decision"`
	Tables   []string `json:"tables_touched"`
}

func (t *Trail) readBlock(ctx context.Context, g gap) (*block, error) {
	b := &block{
		first: g.from, hours: map[int64]Count{}, groups: map[likeness][]byte{}, strays: map[int64]string{},
		started: map[string]bool{}, verdicts: map[string]verdict{},
	}
	return b, t.store.Query(ctx, `SELECT seq, ts, event_type, query_id, query_id = id, user_name, mcp_token_id, tool,
		CASE WHEN event_type IN ('DECIDED', 'APPROVAL') THEN payload ELSE '' END FROM audit WHERE seq BETWEEN $1 AND $2 ORDER BY seq LIMIT $3`,
		[]any{g.from, g.to, blockRows}, b.add)
}

func (b *block) add(row store.Row) error {
	var like likeness
	var ms int64
	var eventType, call, payload string
	var alone bool
	if err := row.Scan(&b.last, &ms, &eventType, &call, &alone, &like.user, &like.credential, &like.tool, &payload); err != nil {
		return err
	}
	like.hour, like.kind = ms/hourMS, Kind(eventType)
	if store.EventType(eventType) == store.Attempted {
		b.started[call] = true
	} else if !alone && !b.started[call] {
		b.strays[b.last] = call
	}

	count := b.hours[like.hour]
	switch store.EventType(eventType) {
	case store.Attempted, store.Executed, store.Failed:
	case store.Decided:
		v := b.verdict(payload)
		like.kind = v.Decision
		if count.Calls++; v.Decision == Denied {
			count.Denials++
		}
		b.list(like)
		for _, table := range v.Tables {
			like.table = table
			b.list(like)
		}
	case store.Approval:
		b.list(like)
		var says Payload
		if json.Unmarshal([]byte(payload), &says) == nil && says.By != "" && says.By != like.user {
			like.kind, like.user = decider, storable(says.By)
			b.list(like)
		}
	default:
		b.list(like)
	}
	b.hours[like.hour] = count
	return nil
}

func (b *block) verdict(payload string) verdict {
	v, known := b.verdicts[payload]
	if !known {
		_ = json.Unmarshal([]byte(payload), &v) // an edited row must not stop the summary; the check names it
		for i, table := range v.Tables {
			v.Tables[i] = tableKey(table)
		}
		slices.Sort(v.Tables)
		v.Tables = slices.DeleteFunc(slices.Compact(v.Tables), func(table string) bool { return table == "" })
		b.verdicts[payload] = v
	}
	return v
}

// tableKey fits a name, which may be an agent's invention, into an index.
func tableKey(name string) string { return fmt.Sprintf("%.200s", storable(name)) }

func (b *block) list(like likeness) {
	b.groups[like] = binary.AppendUvarint(b.groups[like], uint64(b.last-b.first))
}

func (b *block) write(ctx context.Context, tx *store.Tx) error {
	var hours, groups, strays []any
	for hour, count := range b.hours {
		hours = append(hours, b.first, hour, b.last, count.Calls, count.Denials)
	}
	part := 0
	for like, members := range b.groups {
		part++
		groups = append(groups, like.table, b.first, part, like.hour, string(like.kind), like.user, like.credential, like.tool, members)
	}
	for seq, call := range b.strays {
		strays = append(strays, seq, b.first, call)
	}
	for _, into := range []struct {
		table   string
		columns int
		values  []any
	}{{"audit_blocks", 5, hours}, {"audit_groups", 9, groups}, {"audit_strays", 3, strays}} {
		for values := range slices.Chunk(into.values, 32*into.columns) {
			if _, err := tx.Exec(ctx, `INSERT INTO `+into.table+` VALUES `+store.Placeholders(len(values)/into.columns, into.columns), values...); err != nil {
				return err
			}
		}
	}
	return nil
}
