package trail

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/store"
)

// Kind is a call's decision, or the type of an event that is no call.
type Kind string

// The decisions.
const (
	Allowed Kind = "ALLOW"
	Denied  Kind = "DENY"
	Held    Kind = "HOLD"
)

// CallKinds returns the kinds that a call can have.
func CallKinds() []Kind { return []Kind{Allowed, Denied, Held} }

// kindDecider lists an APPROVAL row again, under who decided about another's plan.
const kindDecider Kind = "DECIDER"

// maxWindow is the most rows of the log whose summary one query reads.
const maxWindow = 256 * blockRows

// A Filter picks lines. What is left empty picks all.
type Filter struct {
	// User is a name in any case. It also finds the rows in which they decided about a
	// plan, unless Agents is set.
	User, Credential, Tool, Table string
	Kinds                         []Kind

	// Agents leaves out what people did themselves.
	Agents bool

	// From is included and Until is not. Both are whole hours.
	From, Until time.Time
}

// params collects the parameters of a query as it is written.
type params []any

func (p *params) add(value any) string {
	*p = append(*p, value)
	return "$" + strconv.Itoa(len(*p))
}

func addList[T any](p *params, values []T) string {
	marks := make([]string, len(values))
	for i, value := range values {
		marks[i] = p.add(value)
	}
	return "(" + strings.Join(marks, ",") + ")"
}

// asStored spells text as the log's columns do.
func asStored(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func (f Filter) condition(p *params) string {
	where := `table_name = ` + p.add(indexKey(f.Table))
	for _, match := range [][2]string{{"user_name", userKey(f.User)}, {"credential_id", f.Credential}, {"tool", f.Tool}} {
		if match[1] != "" {
			where += ` AND ` + match[0] + ` = ` + p.add(asStored(match[1]))
		}
	}
	kinds, decisions := f.Kinds, f.User != "" && !f.Agents
	if decisions && (slices.Contains(kinds, Held) || slices.Contains(kinds, Kind(store.Approval))) {
		kinds = append(slices.Clip(kinds), kindDecider)
	}
	if len(kinds) > 0 {
		where += ` AND kind IN ` + addList(p, kinds)
	} else if !decisions {
		where += ` AND kind <> ` + p.add(kindDecider)
	}
	if f.Agents {
		where += ` AND credential_id <> ''`
	}
	if !f.From.IsZero() || !f.Until.IsZero() {
		until := int64(math.MaxInt64)
		if !f.Until.IsZero() {
			until = f.Until.UnixMilli() / hourMS
		}
		where += ` AND hour >= ` + p.add(f.From.UnixMilli()/hourMS) + ` AND hour < ` + p.add(until)
	}
	return where
}

// find returns the seqs of up to limit lines below before, newest first.
//
// It reads the summary in growing windows. Given all of it at once, a Postgres
// whose statistics are behind would sort every match to pick the first few.
func (t *Trail) find(ctx context.Context, f Filter, before int64, limit int) (seqs []int64, err error) {
	var oldest, newest int64
	err = t.store.QueryRow(ctx, `SELECT COALESCE(`+oldestSeq+`, 1), COALESCE((SELECT max(block) FROM audit_blocks), 0)`).Scan(&oldest, &newest)
	end, width := min(before, newest+1), int64(blockRows)
	for err == nil && end > oldest && len(seqs) < limit {
		p := params{max(end-width, oldest), end}
		query := `SELECT block, members FROM audit_groups WHERE block >= $1 AND block < $2 AND ` + f.condition(&p) +
			// The groups of a block come in no order. So this reads past the block
			// that before is in, and to the end of the one that has the last line.
			` ORDER BY block DESC LIMIT ` + strconv.Itoa(limit+2*blockRows)
		err = t.store.Query(ctx, query, p, func(row store.Row) error {
			var first int64
			var members []byte
			if err := row.Scan(&first, &members); err != nil {
				return err
			}
			for offset, size := binary.Uvarint(members); size > 0; offset, size = binary.Uvarint(members) {
				if seq := first + int64(offset); seq < before {
					seqs = append(seqs, seq)
				}
				members = members[size:]
			}
			return nil
		})
		end, width = end-width, min(4*width, maxWindow)
	}
	slices.Sort(seqs)
	seqs = slices.Compact(seqs)
	slices.Reverse(seqs)
	return seqs[:min(len(seqs), limit)], err
}

// A Page is some lines, newest first.
type Page struct {
	Lines []Line

	// Next is the place where older lines follow, or 0.
	Next int64
}

// Search returns up to limit lines, from a Page's Next or from 0 for the newest.
func (t *Trail) Search(ctx context.Context, f Filter, from int64, limit int) (page Page, err error) {
	if from == 0 {
		from = math.MaxInt64
	}
	seqs, err := t.find(ctx, f, from, limit+1)
	if err != nil {
		return page, err
	}
	if len(seqs) > limit {
		seqs, page.Next = seqs[:limit], seqs[limit-1]
	}
	page.Lines, err = t.lines(ctx, seqs)
	return page, err
}

// AgentHasCalled reports whether an agent of a user has ever made a call, even if
// its rows were deleted. An empty user means anyone.
func (t *Trail) AgentHasCalled(ctx context.Context, user string) (called bool, err error) {
	err = t.store.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM deleted_callers WHERE $1 = '' OR user_name = $1)`, user).Scan(&called)
	if err != nil || called {
		return called, err
	}
	seqs, err := t.find(ctx, Filter{User: user, Agents: true, Kinds: CallKinds()}, math.MaxInt64, 1)
	return len(seqs) > 0, err
}

// Tables lists the first 1,000 tables that calls have touched, by name.
func (t *Trail) Tables(ctx context.Context) ([]string, error) {
	// Each step is one seek, where DISTINCT would read every group.
	return store.Collect(ctx, t.store, scanOne[string], `WITH RECURSIVE names (name) AS (
			SELECT min(table_name) FROM audit_groups WHERE table_name > ''
			UNION ALL
			SELECT (SELECT min(table_name) FROM audit_groups WHERE table_name > name) FROM names WHERE name IS NOT NULL
		) SELECT name FROM names WHERE name IS NOT NULL LIMIT 1000`)
}

func scanOne[T any](row store.Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// A Count is of calls. Calls includes Denials.
type Count struct{ Calls, Denials int64 }

// Counts returns n periods from start on. start and period are whole hours.
func (t *Trail) Counts(ctx context.Context, start time.Time, period time.Duration, n int) ([]Count, error) {
	counts, first, hours := make([]Count, n), start.UnixMilli()/hourMS, int64(period/time.Hour)
	return counts, t.store.Query(ctx, `SELECT hour, CAST(sum(calls) AS BIGINT), CAST(sum(denials) AS BIGINT) FROM audit_blocks
		WHERE hour >= $1 AND hour < $2 AND block >= `+oldestSeq+` GROUP BY hour`,
		[]any{first, first + int64(n)*hours}, func(row store.Row) error {
			var hour int64
			var c Count
			if err := row.Scan(&hour, &c.Calls, &c.Denials); err != nil {
				return err
			}
			total := &counts[(hour-first)/hours]
			total.Calls, total.Denials = total.Calls+c.Calls, total.Denials+c.Denials
			return nil
		})
}
