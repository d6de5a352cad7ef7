package trail

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/store"
)

const (
	// blockRows is the most audit rows that one block covers.
	blockRows = 512

	hourMS = int64(time.Hour / time.Millisecond)
)

// A block is the summary of a run of audit rows.
type block struct {
	// first and last are seqs, and both are included. first names the block.
	first, last int64

	// counts has every hour in which the block has a row, with calls or not.
	counts map[int64]Count

	// groups lists the lines that share a key. Each is its seq less first, as a varint.
	groups map[groupKey][]byte

	// lateRows belong to calls that started before this block.
	lateRows []lateRow

	// planRows has the id of the plan of each APPROVAL row, by seq.
	planRows map[int64]string

	// startedCalls has the ids of the calls that start in this block.
	startedCalls map[string]bool

	// decisions caches decoded payloads by their text, as most are the same.
	decisions map[string]decisionPayload
}

// A groupKey has all that a Filter can ask about a line.
type groupKey struct {
	hour                          int64
	kind                          Kind
	table, user, credential, tool string
}

// A lateRow is noted because the log has no index by call.
type lateRow struct {
	seq    int64
	callID string
}

// A decisionPayload is the part of a DECIDED row's payload that searches go by.
type decisionPayload struct {
	Decision Kind     `json:"decision"`
	Tables   []string `json:"tables_touched"`
}

// A sourceRow is what the summary needs of an audit row.
type sourceRow struct {
	seq, unixMS int64
	eventType   string

	// These are read only for a row that is a line.
	user, credential, tool string

	// callID counts only with inCall.
	callID string
	inCall bool

	// payload is read only for a decision or an approval.
	payload string
}

// readBlock summarizes the start of a gap.
func readBlock(ctx context.Context, s *store.Store, g gap) (*block, error) {
	b := &block{
		first:        g.first,
		counts:       map[int64]Count{},
		groups:       map[groupKey][]byte{},
		planRows:     map[int64]string{},
		startedCalls: make(map[string]bool, blockRows/3),
		decisions:    map[string]decisionPayload{},
	}
	// Two of a call's three rows are no line, and each text that is read costs two allocations.
	const ifLine = `CASE WHEN event_type IN ('ATTEMPTED', 'EXECUTED', 'FAILED') THEN '' ELSE `
	const query = `SELECT seq, ts, event_type, ` + ifLine + `user_name END, ` + ifLine + `mcp_token_id END, ` + ifLine + `tool END,
			query_id, query_id <> id,
			CASE WHEN event_type IN ('DECIDED', 'APPROVAL') THEN payload ELSE '' END
		FROM audit WHERE seq BETWEEN $1 AND $2 ORDER BY seq LIMIT $3`
	var r sourceRow
	columns := []any{&r.seq, &r.unixMS, &r.eventType, &r.user, &r.credential, &r.tool, &r.callID, &r.inCall, &r.payload}
	err := s.Query(ctx, query, []any{g.first, g.last, blockRows}, func(row store.Row) error {
		if err := row.Scan(columns...); err != nil {
			return err
		}
		b.add(r)
		return nil
	})
	return b, err
}

// add takes the rows in the order of their seqs.
func (b *block) add(r sourceRow) {
	b.last = r.seq
	eventType := store.EventType(r.eventType)
	key := groupKey{hour: r.unixMS / hourMS, kind: Kind(eventType), user: userKey(r.user), credential: r.credential, tool: r.tool}
	count := b.counts[key.hour]
	switch {
	case eventType == store.Attempted && !b.startedCalls[r.callID]:
		b.startedCalls[r.callID] = true
		count.Calls++ // and not at its decision, of which it may have two
	case r.inCall && !b.startedCalls[r.callID]:
		b.lateRows = append(b.lateRows, lateRow{seq: r.seq, callID: r.callID})
	}

	switch eventType {
	case store.Attempted, store.Executed, store.Failed:
		// A call's line is its decision.
	case store.Decided:
		decision := b.decodeDecision(r.payload)
		if decision.Decision == Denied {
			count.Denials++
		}
		b.addDecision(key, r.seq, decision)
	case store.Approval:
		b.addApproval(key, r)
	default:
		b.addToGroup(key, r.seq)
	}
	b.counts[key.hour] = count
}

// addDecision lists a call under no table, and again under each that it touched.
func (b *block) addDecision(key groupKey, seq int64, decision decisionPayload) {
	key.kind = decision.Decision
	b.addToGroup(key, seq)
	for _, table := range decision.Tables {
		key.table = table
		b.addToGroup(key, seq)
	}
}

// addApproval lists a row under the plan's owner, and again under whoever else decided.
func (b *block) addApproval(key groupKey, r sourceRow) {
	b.addToGroup(key, r.seq)
	var note approval.Note
	_ = json.Unmarshal([]byte(r.payload), &note) // as in decodeDecision
	if r.inCall {
		b.planRows[r.seq] = indexKey(note.PlanID)
	}
	if decider := userKey(note.By); decider != "" && decider != key.user {
		key.kind, key.user = kindDecider, decider
		b.addToGroup(key, r.seq)
	}
}

func (b *block) addToGroup(key groupKey, seq int64) {
	b.groups[key] = binary.AppendUvarint(b.groups[key], uint64(seq-b.first))
}

// decodeDecision gives each table once, as its indexKey.
func (b *block) decodeDecision(payload string) decisionPayload {
	if cached, ok := b.decisions[payload]; ok {
		return cached
	}
	var decision decisionPayload
	_ = json.Unmarshal([]byte(payload), &decision) // an edited row must not stop the summary; the chain check names it
	var tables []string
	for _, name := range decision.Tables {
		if name != "" {
			tables = append(tables, indexKey(name))
		}
	}
	slices.Sort(tables)
	decision.Tables = slices.Compact(tables)
	b.decisions[payload] = decision
	return decision
}

// indexKey fits a name, which may be an agent's invention, into an index.
func indexKey(name string) string { return fmt.Sprintf("%.200s", asStored(name)) }

// userKey is the same for a name in any case.
func userKey(name string) string { return strings.ToLower(asStored(name)) }
