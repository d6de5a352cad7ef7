package history

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// idsPerStatement keeps a statement within both stores' limits on parameters.
const idsPerStatement = 500

// InBatches gives a condition on record_id, with its arguments, for each batch of ids.
func InBatches(ids []string, do func(among string, args []any) error) error {
	for some := range slices.Chunk(ids, idsPerStatement) {
		args := make([]any, len(some))
		for i, id := range some {
			args[i] = id
		}
		if err := do(`record_id IN `+store.Placeholders(1, len(some)), args); err != nil {
			return err
		}
	}
	return nil
}

// Erase deletes every value from the history of records that are no lines, and from
// that of their lines. Who wrote, and when, stays. It returns the AuditID of each write.
func Erase(ctx context.Context, tx *store.Tx, ids []string) (auditIDs []string, err error) {
	err = InBatches(ids, func(among string, args []any) error {
		ofThem := `id IN (SELECT write_id FROM business_history WHERE ` + among + `)` + store.Replan
		for _, statement := range []string{
			`UPDATE business_history SET images = NULL WHERE images IS NOT NULL AND ` + among + store.Replan,
			`UPDATE business_writes SET state = 'erased' WHERE state = 'undoable' AND ` + ofThem,
		} {
			if _, err := tx.Exec(ctx, statement, args...); err != nil {
				return err
			}
		}
		some, err := store.Collect(ctx, tx, scanText, `SELECT audit_id FROM business_writes WHERE `+ofThem, args...)
		auditIDs = append(auditIDs, some...)
		return err
	})
	slices.Sort(auditIDs)
	return slices.Compact(auditIDs), err
}

// Versions lists the values that a record has had before its writes. Those of a line are
// found by the id of its record.
func (l Log) Versions(ctx context.Context, r store.Reader, id, ownerID string) (versions []model.Record, err error) {
	err = l.entries(ctx, r, `h.record_id = $1 AND h.images IS NOT NULL`, []any{ownerID}, func(e Entry) error {
		for _, c := range e.Changes {
			if c.ID() == id && c.Before != nil {
				versions = append(versions, c.Before)
			}
		}
		return nil
	})
	return versions, err
}

// replaces reports whether a change takes away a value by which an Erasure could find its
// record. Most changes don't, such as those of a state or an amount.
func replaces(c record.Change) bool {
	return slices.ContainsFunc(c.Model.Stored(), func(f *model.Field) bool {
		return (f.Kind == model.Ref || f.Kind == model.Text) && c.Before[f.Name] != nil && c.Before[f.Name] != c.After[f.Name]
	})
}

// EachReplaced visits at least the changes of m that replace one of the values, in any case,
// and those that replace something in the same records later. Each record's come oldest
// first. visit must not use r.
//
// Values are sealed, so this is the only way to find the records that once had one.
func (l Log) EachReplaced(ctx context.Context, r store.Reader, m *model.Model, values []string, visit func(record.Change)) error {
	// The conditions are those of the index business_history_replaced.
	const query = `SELECT h.record_id, h.version, h.images, (SELECT layout FROM business_writes WHERE id = h.write_id) FROM business_history h
		WHERE h.replaces AND h.verb <> 'create' AND h.images IS NOT NULL AND h.model = $1 ORDER BY h.version`
	mayHold, met := sieve(values), map[string]bool{}
	return r.Query(ctx, query, []any{m.Owner().Name}, func(row store.Row) error {
		var id string
		var version int64
		var sealed []byte
		var layout int
		if err := row.Scan(&id, &version, &sealed, &layout); err != nil {
			return err
		}
		plain, err := l.Store.Unseal(sealed, place(id, version))
		if err != nil || !met[id] && !mayHold(plain) {
			return err
		}
		met[id] = true
		changes, err := decode(plain, m.Owner(), layout)
		for _, c := range changes {
			if c.Model == m && c.Before != nil {
				visit(c)
			}
		}
		return err
	})
}

// maxSieved is the number of values from which decoding is cheaper than looking for each.
const maxSieved = 100

// sieve tells the encoded images that can't hold any of the values, without decoding them.
func sieve(values []string) func(images []byte) bool {
	if len(values) > maxSieved {
		return func([]byte) bool { return true }
	}
	needles := make([]string, len(values))
	for i, v := range values {
		quoted, _ := json.Marshal(v) // it always encodes
		needles[i] = model.Fold(string(quoted[1 : len(quoted)-1]))
	}
	return func(images []byte) bool {
		fold := strings.ToLower // the same in ASCII, and much faster
		if slices.ContainsFunc(images, func(b byte) bool { return b >= utf8.RuneSelf }) {
			fold = model.Fold
		}
		text := fold(string(images))
		return slices.ContainsFunc(needles, func(needle string) bool { return strings.Contains(text, needle) })
	}
}
