package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/mask"
)

// rewrite leaves the edits that mask the statement, filter its rows and fence its views in d.
func (d *decision) rewrite() *denial {
	if !d.resolver.strict {
		return nil
	}
	var err error
	c := d.resolver.catalog
	catalog := mask.Catalog{
		Lookup: c.lookup, Shape: d.resolver.shapes.shape, MayUseJSON: d.calls.mayUseJSON, MayCall: c.mayCall,
		Grammar: c.grammar(),
	}
	if d.rewritten, err = mask.Rewrite(d.statement, d.usage, d.request.params(), catalog); errors.Is(err, mask.ErrFenced) {
		return &denial{rule: RuleTableAccess, reason: err.Error()}
	} else if _, ok := errors.AsType[mask.RowsError](err); ok {
		return &denial{rule: RuleRowFilter, reason: err.Error()}
	} else if err != nil {
		return &denial{rule: RuleColumnMasking, reason: err.Error()}
	}
	if table, column := d.movesBetweenPartitions(d.resolver.maskings); column != "" {
		return &denial{rule: RuleColumnMasking, reason: fmt.Sprintf("it sets the partition key of `%s`, and so could move a row from the mask of `%s` "+
			"to a partition with another, or none. To allow it, put that mask on `%[1]s` under `column_masks`", table, column)}
	}
	return nil
}

// withheld gives Verdict.Withheld. A statement that names such a column is denied.
func (d *decision) withheld() (columns []string) {
	hasAny := func(a access) bool { return len(d.resolver.withheldColumns(a.name)) > 0 }
	if d.usage.Type == "EXPLAIN" || !d.statement.ReturnsRows() || !slices.ContainsFunc(d.accesses, hasAny) {
		return nil
	}
	reads, _ := lineage.Statement(d.statement.Tree, d.resolver.catalog.lookup) // a note may go by a part
	for _, read := range reads {
		if read.Column == lineage.All {
			columns = append(columns, d.resolver.withheldColumns(Name(read.Relation))...)
		}
	}
	return distinct(columns)
}

func (r *resolver) withheldColumns(name Name) (columns []string) {
	if shape := r.shape(name); shape != nil {
		for _, c := range shape.Columns {
			if c.Withheld != "" {
				columns = append(columns, name.String()+"."+c.Name)
			}
		}
	}
	return columns
}

func (r *resolver) shape(name Name) *mask.Shape {
	if !r.policy.hidesColumns() {
		return nil
	}
	return r.shapes.shape(lineage.Name(name))
}

// maskings describes the mask of each column of a table that has one.
func (r *resolver) maskings(name Name) map[string]string {
	described := map[string]string{}
	if shape := r.shape(name); shape != nil {
		for _, c := range shape.Columns {
			if c.Hidden() {
				described[c.Name] = fmt.Sprint(c.Transform)
			}
		}
	}
	return described
}

// Masks says what happens to each column of a relation whose real values don't
// show: a transform's name, "from <a masked column>", or "withheld: <why>".
func (p *Policy) Masks(catalog *Catalog, name Name) map[string]string {
	shape := p.resolverFor(catalog).shape(name)
	if shape == nil {
		return nil
	}
	described := map[string]string{}
	for _, c := range shape.Columns {
		switch {
		case shape.Refusal != "":
			described[c.Name] = "withheld: " + shape.Refusal
		case c.Withheld != "":
			described[c.Name] = "withheld: " + c.Withheld
		case c.Transform.Kind != "":
			described[c.Name] = string(c.Transform.Kind)
		case c.Origin != "":
			described[c.Name] = "from " + c.Origin
		}
	}
	return described
}

func (p *Policy) checkMasks(catalog *Catalog) (warnings []string) {
	for _, m := range p.rules.Masks {
		if near := catalog.nearMisses(m.ColumnKey); len(near) > 0 {
			for _, key := range near {
				warnings = append(warnings, fmt.Sprintf("`column_masks` names `%s`, which doesn't exist; `%s` is withheld until you correct or remove it", m.Dotted(), key.Dotted()))
			}
			continue
		} else if !catalog.hasColumn(m.ColumnKey) {
			warnings = append(warnings, fmt.Sprintf("`column_masks` names `%s`, which doesn't exist; its table is withheld until you correct or remove it", m.Dotted()))
			continue
		}
		for _, name := range catalog.covered(m.ColumnKey) {
			if c := p.resolverFor(catalog).shape(name).Column(m.Column); c.Withheld != "" {
				warnings = append(warnings, fmt.Sprintf("`%s.%s` is withheld: %s", name, c.Name, c.Withheld))
			}
		}
	}
	warnings = append(warnings, p.checkReviewed(catalog)...)
	slices.Sort(warnings)
	return slices.Compact(warnings)
}
