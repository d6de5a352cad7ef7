package preview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// maxChangesShown keeps a plan readable. The rest are counted.
const maxChangesShown = 50

// listChanges lists the changes. Of those that the command names, it also shows the keyFields,
// changed or not.
func (d *Describer) listChanges(summary string, keyFields []*model.Field) tool.Effect {
	count := int64(len(d.changes))
	e := tool.Effect{Summary: summary, RowCount: &count}
	var hidden, warnings []string
	for i, c := range d.changes[:min(count, maxChangesShown)] {
		named := i == 0 || d.places[c.ID()] < 0
		change := tool.Change{Verb: c.Verb(), Record: d.title(c.Model, subject(c))}
		for _, f := range c.Model.Fields {
			changed, parts := d.differs(c, f), block(c, f)
			switch {
			case f == c.Model.Parent && subject(c)[f.Name] == subject(d.changes[0])[model.ID]:
				// A line of the main record needs no word on where it belongs.
			case rights.Restricted(f):
				if changed && !slices.Contains(hidden, f.Label()) {
					hidden = append(hidden, f.Label())
				}
			case parts != nil:
				if name, text := spellBlock(parts, c.After); f == parts[0] && text != "" {
					change.Fields = append(change.Fields, tool.FieldChange{Name: name, After: text})
				}
			case changed, named && c.After[f.Name] != nil && slices.Contains(keyFields, f):
				field := tool.FieldChange{Name: f.Label(), Before: d.Before(f, c.Before), After: d.After(f, c.After)}
				if d.takesNumber(c, f) {
					field.After = nextNumber
				}
				change.Fields = append(change.Fields, field)
			}
		}
		// A record that was only touched, as when one of its lines changes, is noise.
		if change.Verb != tool.Updates || len(change.Fields) > 0 || i == 0 {
			e.Changes, d.listed = append(e.Changes, change), append(d.listed, c)
		}
	}
	if count > maxChangesShown && len(d.places) > 1 {
		warnings = append(warnings, fmt.Sprintf("The first %d of the %d records that it writes are shown in detail.", maxChangesShown, count))
	} else if count > maxChangesShown {
		warnings = append(warnings, fmt.Sprintf("Only the first %d of %d records are shown.", maxChangesShown, count))
	}
	if len(hidden) > 0 {
		warnings = append(warnings, "It also changes fields that can't be shown here: "+strings.Join(hidden, ", ")+".")
	}
	e.Warning = strings.Join(warnings, " ")
	return e
}

// nextNumber stands for one that is known only when the write runs.
const nextNumber = "the next number"

func (d *Describer) takesNumber(c record.Change, f *model.Field) bool {
	return f.Kind == model.Sequence && c.Before[f.Name] == nil && c.After[f.Name] != nil && !d.undoing
}

// subject is the record as people know it before the change, if they do.
func subject(c record.Change) model.Record {
	if c.Before != nil {
		return c.Before
	}
	return c.After
}
