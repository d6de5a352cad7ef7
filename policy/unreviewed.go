package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/personal"
)

// Content is what a column seems to hold, in a few words such as "an e-mail address".
type Content = personal.Kind

// The contents that call for a mask of their own kind. There are others.
const (
	ContentEmail    Content = personal.Email
	ContentPhone    Content = personal.Phone
	ContentName     Content = personal.Name
	ContentPostcode Content = personal.Postcode
	ContentLocality Content = personal.Locality
	ContentEmployer Content = personal.Employer
	ContentBirth    Content = personal.Birth
	ContentSecret   Content = personal.Secret
	ContentBearerID Content = personal.BearerID
)

// An UnreviewedColumn looks personal or secret, and has neither a mask nor `none`.
type UnreviewedColumn struct {
	Table     Name
	Column    string
	LooksLike Content
}

// Unreviewed lists such columns of the tables that this policy doesn't deny, by
// table and then in the table's order. Partitions and views follow their tables,
// and are left out unless they open a table that is denied.
func (p *Policy) Unreviewed(catalog *Catalog) (columns []UnreviewedColumn) {
	if catalog == nil {
		return nil
	}
	r := p.resolverFor(catalog)
	for name := range catalog.relations {
		columns = append(columns, r.unreviewed(name)...)
	}
	slices.SortStableFunc(columns, func(a, b UnreviewedColumn) int {
		return cmp.Or(cmp.Compare(a.Table.Schema, b.Table.Schema), cmp.Compare(a.Table.Name, b.Table.Name))
	})
	return columns
}

// WithholdsUnreviewed is `unreviewed_columns: withhold`.
func (p *Policy) WithholdsUnreviewed() bool { return p.rules.WithholdsUnreviewed }

// ReviewsColumns reports whether a column has the mask `none`. Check can then find something.
func (p *Policy) ReviewsColumns() bool { return len(p.rules.Reviewed) > 0 }

// hidesColumns reports whether a column may be masked or withheld.
func (p *Policy) hidesColumns() bool {
	return len(p.rules.Masks) > 0 || p.rules.WithholdsUnreviewed || p.rules.Diagnostics
}

func (r *resolver) withheld(name Name) []UnreviewedColumn {
	if !r.policy.rules.WithholdsUnreviewed {
		return nil
	}
	return r.unreviewed(name)
}

// unreviewed goes only by definitions that a verdict on the relation depends on,
// so a change to them binds the next call.
func (r *resolver) unreviewed(name Name) []UnreviewedColumn {
	relation := r.catalog.relation(name)
	if relation == nil || relation.isIndex() || relation.Kind == KindSequence || isSystem(name) {
		return nil
	}
	if cached, ok := r.reviews.Load(name); ok {
		return cached.([]UnreviewedColumn)
	}
	var found []UnreviewedColumn
	if !r.denies(name) && (!relation.isView() || slices.ContainsFunc(relation.Reads, r.denies)) {
		found = r.review(name, relation)
	}
	r.reviews.Store(name, found)
	return found
}

func (r *resolver) denies(name Name) bool { return r.effective(name).level == Deny }

func (r *resolver) review(name Name, relation *Relation) (found []UnreviewedColumn) {
	line := r.catalog.closure(name, r.catalog.parents)
	var columns []personal.Column
	own := false
	inherited := func(column string) bool {
		return slices.ContainsFunc(line[1:], func(ancestor Name) bool {
			return !r.denies(ancestor) && slices.Contains(r.catalog.relation(ancestor).Columns, column)
		})
	}
	for i, column := range relation.Columns {
		c := personal.Column{Name: column, PrimaryKey: slices.Contains(relation.PrimaryKey, column)}
		if i < len(relation.BaseTypes) {
			c.Type = relation.BaseTypes[i]
		}
		columns, own = append(columns, c), own || !inherited(column)
	}
	if !own {
		return nil
	}
	decided := r.decided(name, relation)
	// A partition's name says less than its table's.
	for i, kind := range personal.Classify(line[len(line)-1].Name, columns) {
		if column := columns[i].Name; kind != "" && !inherited(column) && decided.columns[column] == "" {
			found = append(found, UnreviewedColumn{name, column, kind})
		}
	}
	return found
}

// reviewed has the columns with a mask or `none`.
func (p *Policy) reviewed() markedColumns {
	marked := markedColumns{}
	marked.add(p.rules.Reviewed...)
	for _, m := range p.rules.Masks {
		marked.add(m.ColumnKey)
	}
	return marked
}

// decided has the columns of a relation that take a mask or `none` from it, from
// its ancestors or, in a view, from its tables.
func (r *resolver) decided(name Name, relation *Relation) (o origins) {
	t := tracer{catalog: r.catalog, marked: r.reviewed(), known: map[Name]origins{}}
	t.inherit(&o, name, map[Name]bool{})
	if relation.isView() {
		t.view(&o, relation)
	}
	return o
}

// unreviewed says why a column without a mask is withheld, if nobody has reviewed it.
func (s *shaper) unreviewed(family [][]Name, column string) string {
	for _, name := range slices.Concat(family...) {
		for _, c := range s.withheld(name) {
			if c.Column == column {
				return fmt.Sprintf("it looks like %s, and nobody has reviewed it. To show it, give `%s.%s` a mask, or `none`, under `column_masks`", c.LooksLike, name, column)
			}
		}
	}
	return ""
}

func (p *Policy) checkReviewed(catalog *Catalog) (warnings []string) {
	for _, key := range p.rules.Reviewed {
		if !catalog.hasColumn(key) {
			warnings = append(warnings, fmt.Sprintf("`column_masks` gives `none` to `%s`, which doesn't exist; correct or remove it", key.Dotted()))
		}
	}
	return warnings
}
