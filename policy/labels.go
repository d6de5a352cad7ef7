package policy

import (
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
	"github.com/gatehouse/gatehouse/policy/internal/spelling"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// NamesColumns reports whether the policy has rules that name columns, as a row filter
// does. Only then, or with ReviewsColumns, NamesSecrets or HasNotes, can Check find anything.
func (p *Policy) NamesColumns() bool { return len(p.rules.Untrusted) > 0 || p.rewrites() }

// NeedsDefinitions reports whether the policy uses Relation.Definition.
func (p *Policy) NeedsDefinitions() bool {
	return p.NamesColumns() || p.strict() && len(p.rules.Tables) > 0
}

// Check returns a sentence for each rule that matches no column or table of the catalog,
// and for each mask that doesn't suit its column.
func (p *Policy) Check(catalog *Catalog) (warnings []string) {
	for _, key := range p.rules.Untrusted {
		if !catalog.hasColumn(key) {
			warnings = append(warnings, fmt.Sprintf("`labels.untrusted_columns` names `%s`, which doesn't exist; correct or remove it", key.Dotted()))
		}
	}
	return slices.Concat(warnings, p.checkSecrets(catalog), p.checkMasks(catalog), p.checkRowFilters(catalog), p.checkNotes(catalog))
}

func (c *Catalog) hasColumn(key policyfile.ColumnKey) bool {
	return slices.ContainsFunc(c.covered(key), func(name Name) bool { return slices.Contains(c.relation(name).Columns, key.Column) })
}

// labelled has the labels, and what those that match no table may have meant.
func (p *Policy) labelled(catalog *Catalog) markedColumns {
	marked := markedColumns{}
	marked.add(p.rules.Untrusted...)
	for _, key := range p.rules.Untrusted {
		marked.add(catalog.nearMisses(key)...)
	}
	return marked
}

func (r *resolver) labelsOf(name Name) origins {
	r.tracing.Lock()
	defer r.tracing.Unlock()
	if r.catalog.relation(name) == nil {
		// Agents choose these names, so they must not fill the cache.
		defer delete(r.labels.known, name)
	}
	return r.labels.origins(name)
}

func (r *resolver) labelledColumns(name Name) map[string]string {
	columns := map[string]string{}
	for column := range r.labelsOf(name).columns {
		columns[column] = "untrusted"
	}
	return columns
}

// untrusted returns a labelled column that the statement reads, if there is one.
func (d *decision) untrusted() string {
	r, statement, u := d.resolver, d.statement, d.usage
	if len(r.policy.rules.Untrusted) == 0 {
		return ""
	}
	if _, column := d.movesBetweenPartitions(r.labelledColumns); column != "" {
		// That copies the text to where it has no label.
		return column
	}
	for _, a := range d.accesses {
		anywhere := r.labelsOf(a.name).of(lineage.All)
		if anywhere == "" || a.use == usage.Create || a.use == usage.CreateChild {
			continue
		}
		reads, followed := lineage.Statement(statement.Tree, r.catalog.lookup)
		possible, ok := spelling.Reads(statement.Tree, u.Relations, r.catalog.lookup)
		if !followed || !ok {
			// A schema change can quote any value in an error.
			return anywhere
		}
		for _, read := range possible {
			reads = append(reads, read.Read)
		}
		return firstOrigin(reads, r.labelsOf)
	}
	return ""
}
