package vault

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/store"
)

// maxSideBySide is the most values for which a call locks only those and their numbers.
// Each takes two places in Postgres's table of locks.
const maxSideBySide = 16

// A numbering is what a transaction may number new tokens by.
type numbering struct {
	// last has the highest number that was given out, by label.
	last map[string]int64

	// claimed has the numbers that no other transaction can take, in order. It is nil
	// if the transaction has the credential's vaults to itself.
	claimed map[string][]int64
}

// next is false if the label has no claim left. A claim may have been overtaken before it was locked.
func (n numbering) next(label string) (int64, bool) {
	if n.claimed == nil {
		n.last[label]++
		return n.last[label], true
	}
	for _, number := range n.claimed[label] {
		if number > n.last[label] {
			n.last[label] = number
			return number, true
		}
	}
	return 0, false
}

// issue gives each entry a token, and stores what is new. It looks again under its locks,
// as a parallel call may have met the same value.
func (v *Vault) issue(ctx context.Context, tx *store.Tx, entries []*entry) error {
	sideBySide := tx.Dialect() == store.Postgres && len(entries) <= maxSideBySide
	more := selectCounters
	if sideBySide {
		more += selectClaims
		v.lockValues(tx, entries)
	} else {
		v.lock(tx)
	}
	for {
		if sideBySide {
			v.claimNumbers(tx, entries)
		}
		numbers, err := v.find(ctx, tx, entries, more)
		if err != nil {
			return err
		}
		if !sideBySide {
			numbers.claimed = nil
		}
		if moved, enough := number(entries, numbers); enough {
			return v.put(ctx, tx, unstored(entries), moved)
		}
	}
}

// number makes up the missing tokens, and returns the last number of each label that it used.
func number(entries []*entry, numbers numbering) (moved map[string]int64, enough bool) {
	moved = map[string]int64{}
	for _, e := range entries {
		if e.token != "" {
			continue
		}
		if moved[e.label], enough = numbers.next(e.label); !enough {
			return nil, false
		}
		e.token = e.label + "_" + strconv.FormatInt(moved[e.label], 10)
	}
	return moved, true
}

// lockValues waits only for the calls that write an entry for one of the same values, and
// for those that lock all. Its order keeps it from a deadlock.
//
// A value whose entry needs no write is left unlocked. Should it be due a moment later,
// writing it again keeps its token.
func (v *Vault) lockValues(tx *store.Tx, entries []*entry) {
	sorted := slices.SortedFunc(slices.Values(entries), func(a, b *entry) int { return slices.Compare(a.key[:], b.key[:]) })
	keys, lookups := make([][]byte, len(sorted)), make([]bool, len(sorted))
	for i, e := range sorted {
		keys[i], lookups[i] = e.key[:], e.Lookup
	}
	tx.Queue(`SELECT pg_advisory_xact_lock_shared(hashtextextended('gatehouse/vault/' || $1::text, 0))`, v.credential)
	tx.Queue(`SELECT pg_advisory_xact_lock(hashtextextended('gatehouse/vault value/' || $2 || '/' || encode(key, 'hex'), 0))
		FROM unnest($3::bytea[], $4::boolean[]) AS wanted (key, lookup)
		WHERE (SELECT expires_at >= $5 AND (e.lookup OR NOT wanted.lookup) FROM vault_entries e
			WHERE credential_id = $1 AND vault = $2 AND value_key = key) IS NOT TRUE`, v.credential, v.name, keys, lookups, v.due())
}

// claimNumbers locks, for each value without a token, the lowest free number that no open
// transaction has. To move the counter instead would hold its row until the commit, and make
// a credential's writes take turns. A claim that is rolled back can leave a number unused.
//
// The claims go to a setting, for selectClaims: only a later statement sees whether
// their former holders have committed.
func (v *Vault) claimNumbers(tx *store.Tx, entries []*entry) {
	keys, labels := make([][]byte, len(entries)), make([]string, len(entries))
	for i, e := range entries {
		keys[i], labels[i] = e.key[:], e.label
	}
	tx.Queue(`SELECT set_config('gatehouse.claims', COALESCE(json_agg(json_build_array(new.label, n))::text, '[]'), true)
		FROM (SELECT label, count(*) FROM unnest($3::bytea[], $4::text[]) AS wanted (key, label)
			WHERE (SELECT expires_at > $5 FROM vault_entries WHERE credential_id = $1 AND vault = $2 AND value_key = key) IS NOT TRUE
			GROUP BY label) AS new (label, count)
		LEFT JOIN vault_counters c ON c.credential_id = $1 AND c.label = new.label,
		LATERAL (SELECT n FROM generate_series(COALESCE(c.last, 0) + 1, COALESCE(c.last, 0) + 1000) AS n
			WHERE pg_try_advisory_xact_lock(hashtextextended('gatehouse/vault number/' || $1 || '/' || new.label || '_' || n, 0))
			LIMIT new.count) AS free`, v.credential, v.name, keys, labels, v.store.Now().UnixMilli())
}

// These add rows without a key to find's query: a label, whether it is a claim, and a number.
const (
	selectCounters = ` UNION ALL SELECT NULL, label, FALSE, last FROM vault_counters WHERE credential_id = $1`
	selectClaims   = ` UNION ALL SELECT NULL, claim ->> 0, TRUE, (claim ->> 1)::bigint
		FROM json_array_elements(current_setting('gatehouse.claims')::json) AS claim ORDER BY 4`
)

// find gives the entries the tokens that exist, and no others. more ends its query.
func (v *Vault) find(ctx context.Context, r store.Reader, entries []*entry, more string) (numbering, error) {
	now, due := v.store.Now().UnixMilli(), v.due()
	numbers := numbering{last: map[string]int64{}, claimed: map[string][]int64{}}
	for part := range slices.Chunk(entries, batch) {
		byKey, args, params := map[valueKey]*entry{}, []any{v.credential, v.name}, []string{}
		for _, e := range part {
			e.token, e.stored = "", false
			byKey[e.key], args = e, append(args, e.key[:])
			params = append(params, param(len(args)))
		}
		err := r.Query(ctx, `SELECT value_key, token, lookup, expires_at FROM vault_entries
			WHERE credential_id = $1 AND vault = $2 AND value_key IN (`+strings.Join(params, ",")+`)`+more, args, func(row store.Row) error {
			var key []byte
			var name string
			var flag bool
			var n int64
			switch err := row.Scan(&key, &name, &flag, &n); {
			case err != nil:
				return err
			case key == nil && flag:
				numbers.claimed[name] = append(numbers.claimed[name], n)
			case key == nil:
				numbers.last[name] = n
			case n > now:
				e := byKey[valueKey(key)]
				e.token, e.stored, e.Lookup = name, n >= due && (flag || !e.Lookup), flag || e.Lookup
			}
			return nil
		})
		if err != nil {
			return numbering{}, err
		}
	}
	return numbers, nil
}

func unstored(entries []*entry) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.stored })
}

// put leaves its last statements to travel with the commit, so the counters' rows are
// locked only while the server works. It takes all rows in one order.
func (v *Vault) put(ctx context.Context, tx *store.Tx, entries []*entry, last map[string]int64) error {
	slices.SortFunc(entries, func(a, b *entry) int { return slices.Compare(a.key[:], b.key[:]) })
	expires := v.due() + slack.Milliseconds()
	for part := range slices.Chunk(entries, batch) {
		var args []any
		for _, e := range part {
			args = append(args, v.credential, v.name, e.key[:], e.token, v.store.Seal([]byte(e.Text), v.place(e.token)), e.Lookup, expires)
		}
		if len(part) < batch {
			tx.Queue(putEntries(len(part)), args...)
		} else if _, err := tx.Exec(ctx, putEntries(len(part)), args...); err != nil {
			return err
		}
	}
	for _, label := range slices.Sorted(maps.Keys(last)) {
		tx.Queue(`INSERT INTO vault_counters (credential_id, label, last) VALUES ($1, $2, $3)
			ON CONFLICT (credential_id, label) DO UPDATE SET last = excluded.last WHERE vault_counters.last < excluded.last`, v.credential, label, last[label])
	}
	return nil
}

// putEntries takes the columns of each row, in the order below. A token never loses its right to look up.
func putEntries(rows int) string {
	return `INSERT INTO vault_entries (credential_id, vault, value_key, token, value, lookup, expires_at)
		VALUES ` + store.Placeholders(rows, 7) + ` ON CONFLICT (credential_id, vault, value_key) DO UPDATE
		SET token = excluded.token, value = excluded.value, expires_at = excluded.expires_at,
			lookup = excluded.lookup OR vault_entries.lookup AND vault_entries.token = excluded.token`
}
