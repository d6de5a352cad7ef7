package history

import (
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// Models names those of the records that a write changed, but not those of their lines.
func Models(ctx context.Context, r store.Reader, id string) ([]string, error) {
	return store.Collect(ctx, r, scanText, `SELECT DISTINCT model FROM business_history WHERE write_id = $1 ORDER BY model`, id)
}

// Outcome gives that of an Undoable write for record.Writer.Revert, as if the upgrades
// since had come before it. Its Models must be installed.
func (l Log) Outcome(ctx context.Context, tx *store.Tx, w Write) (changes []record.Change, err error) {
	var entries []Entry
	err = l.entries(ctx, tx, `h.write_id = $1 ORDER BY h.record_id`, []any{w.ID}, func(e Entry) error {
		entries = append(entries, e)
		return nil
	})
	if err != nil {
		return nil, err
	}
	upgraded := w.layout != l.Set.Serial
	for _, e := range entries {
		if upgraded {
			if err := l.upgrade(ctx, tx, e); err != nil {
				return nil, err
			}
		}
		changes = append(changes, e.Changes...)
	}
	for _, c := range changes {
		for _, f := range c.Model.Fields {
			if f.Volatile() || f.Computed != nil && upgraded {
				delete(c.After, f.Name)
			}
		}
	}
	return changes, nil
}

// upgrade gives each After the fields that were added since, with what the next write
// of the record found in them, so that later work on such a field is seen.
func (l Log) upgrade(ctx context.Context, tx *store.Tx, e Entry) error {
	for _, c := range e.Changes {
		rewrite(c, e.layout)
	}
	return l.entries(ctx, tx, `h.record_id = $1 AND h.version > $2 AND w.layout > $3 ORDER BY h.version`,
		[]any{e.Changes[0].ID(), e.Version, e.layout}, func(later Entry) error {
			for _, next := range later.Changes {
				i := slices.IndexFunc(e.Changes, func(c record.Change) bool { return c.After != nil && c.ID() == next.ID() })
				if i < 0 {
					continue
				}
				rewrite(next, later.layout)
				for name, v := range next.Before {
					if _, known := e.Changes[i].After[name]; !known {
						e.Changes[i].After[name] = v
					}
				}
			}
			return nil
		})
}

// rewrite does to a change what migrations have done to the records since its layout.
// A field that was added since matters only to a record that would come back.
func rewrite(c record.Change, layout int) {
	for _, f := range c.Model.Stored() {
		for _, step := range f.Rewrites {
			for _, r := range []model.Record{c.Before, c.After} {
				if step.Serial > layout && r != nil && (f.Serial <= layout || c.After == nil) && f.Encode(r[f.Name]) == step.From {
					r[f.Name] = f.Decode(step.To)
				}
			}
		}
	}
}
