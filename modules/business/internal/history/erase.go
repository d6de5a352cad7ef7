package history

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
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

// EachReplaced visits at least the changes of m that replace, and are not erased: all, or only
// those in entries with one verb. Each record's come oldest first. visit must not use r.
//
// Values are sealed, so this is the only way to find the records that once had one.
func (l Log) EachReplaced(ctx context.Context, r store.Reader, m *model.Model, only tool.Verb, visit func(record.Change)) error {
	// The first conditions are those of the index business_history_replaced.
	where, args := `h.replaces AND h.verb <> 'create' AND h.images IS NOT NULL AND h.model = $1`, []any{m.Owner().Name}
	if only != "" {
		where, args = where+` AND h.verb = $2`, append(args, string(only))
	}
	return l.entries(ctx, r, where+` ORDER BY h.version`, args, func(e Entry) error {
		for _, c := range e.Changes {
			if c.Model == m && c.Before != nil {
				visit(c)
			}
		}
		return nil
	})
}
