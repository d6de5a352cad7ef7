package preview

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// baseWitness is equal for two tries of a write exactly if they start from the same
// records and end in the same values, but for new ids, dates, times, sequence numbers
// and restricted fields. Stored plans have it, so it must never change.
func baseWitness(set *model.Set, changes []record.Change) string {
	created := map[any]bool{}
	for _, c := range changes {
		if c.Before == nil {
			created[c.After[model.ID]] = true
		}
	}
	entries := make([]string, len(changes))
	for i, c := range changes {
		facts := []any{c.Model.Name, c.Verb(), c.Before[model.ID], c.Before[model.Version]}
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
