package business

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/store"
)

// maxChangesShown keeps a plan readable. The rest are counted.
const maxChangesShown = 50

var errRehearsed = errors.New("rolled back after a rehearsal")

// rehearse does a write, has it described, and rolls it back. It appends the
// witness of the changes to any that describe gives.
func (c command) rehearse(ctx context.Context, write func(*store.Tx, *record.Writer) error, describe func(*narrator) tool.Effect) (effect tool.Effect, err error) {
	err = c.store.Write(ctx, func(tx *store.Tx) error {
		w, err := c.writer(ctx, tx)
		if err != nil {
			return err
		}
		if err := write(tx, w); err != nil {
			return err
		}
		n := newNarrator(ctx, tx, w.Changes())
		effect = describe(n)
		effect.Witness += witness(c.set, w.Changes())
		if n.err != nil {
			return n.err
		}
		return errRehearsed
	})
	if !errors.Is(err, errRehearsed) {
		return tool.Effect{}, err
	}
	return effect, nil
}

// effect lists the changes. Of the first, it also shows the landmarks,
// changed or not.
func (n *narrator) effect(summary string, landmarks []*model.Field) tool.Effect {
	count := int64(len(n.changes))
	e := tool.Effect{Summary: summary, RowCount: &count}
	var hidden, warnings []string
	for _, c := range n.changes[:min(count, maxChangesShown)] {
		change := tool.Change{Verb: verbOf(c), Record: n.title(c.Model, known(c))}
		for _, f := range c.Model.Fields {
			changed := c.Before[f.Name] != c.After[f.Name]
			switch {
			case f == c.Model.Parent && known(c)[f.Name] == known(n.changes[0])[model.ID]:
				// A line of the main record needs no word on where it belongs.
			case rights.Restricted(f):
				if changed && !slices.Contains(hidden, f.Label()) {
					hidden = append(hidden, f.Label())
				}
			case changed, c.After[f.Name] != nil && slices.Contains(landmarks, f):
				field := tool.FieldChange{Name: f.Label(), Before: n.show(f, c.Before[f.Name]), After: n.show(f, c.After[f.Name])}
				if changed && f.Kind == model.Sequence && c.After[f.Name] != nil {
					field.After = "the next number" // which one is known only when it runs
				}
				change.Fields = append(change.Fields, field)
			}
		}
		// A record that was only touched, as when one of its lines changes, is noise.
		if change.Verb != tool.Updates || len(change.Fields) > 0 || len(e.Changes) == 0 {
			e.Changes = append(e.Changes, change)
		}
		landmarks = nil
	}
	if count > maxChangesShown {
		warnings = append(warnings, fmt.Sprintf("Only the first %d of %d records are shown.", maxChangesShown, count))
	}
	if len(hidden) > 0 {
		warnings = append(warnings, "It also changes fields that can't be shown here: "+strings.Join(hidden, ", ")+".")
	}
	e.Warning = strings.Join(warnings, " ")
	return e
}

func verbOf(c record.Change) tool.Verb {
	switch {
	case c.Before == nil:
		return tool.Creates
	case c.After == nil:
		return tool.Deletes
	default:
		return tool.Updates
	}
}

// known is the record as people know it before the change, if they do.
func known(c record.Change) model.Record {
	if c.Before != nil {
		return c.Before
	}
	return c.After
}

// witness is equal for two tries of a write exactly if they start from the same
// records and end in the same values. It leaves out what differs at each try:
// new ids, dates, times and sequence numbers.
func witness(set *model.Set, changes []record.Change) string {
	created := map[any]bool{}
	for _, c := range changes {
		if c.Before == nil {
			created[c.After[model.ID]] = true
		}
	}
	entries := make([]string, len(changes))
	for i, c := range changes {
		facts := []any{c.Model.Name, verbOf(c), c.Before[model.ID], c.Before[model.Version]}
		for _, f := range c.Model.Fields {
			v := c.After[f.Name]
			varies := f.Kind == model.Date || f.Kind == model.Datetime || f.Kind == model.Sequence || created[v]
			if !varies && !rights.Restricted(f) {
				facts = append(facts, f.Name, v)
			}
		}
		entries[i] = fmt.Sprintf("%#v", facts)
	}
	slices.Sort(entries)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(set.Revision+strings.Join(entries, "\n"))))
}
