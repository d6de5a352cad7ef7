package policy

import (
	"sync"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
)

// ownSchema holds the gateway's tokens and audit log if they share a database
// with the data.
const ownSchema = "gatehouse"

// Level is the effective level of one relation, as Decide would apply it.
func (p *Policy) Level(catalog *Catalog, name Name) Level {
	return p.resolverFor(catalog).effective(catalog.resolve(name)).level
}

func below(l, other Level) bool { return l != other && (l == Deny || other == ReadWrite) }

// grant is a level and where it came from.
type grant struct {
	level Level
	// source is the relation that set the level: the one asked about, or one that
	// it reads, inherits from or contains.
	source Name
	// key is the policy's entry for source, if it has one.
	key string
	// fixed says why no policy can raise the level, if none can.
	fixed string
	// diagnostic says that `diagnostics: true` opens it for reading all the same.
	diagnostic bool
}

func (g grant) matchedRule() string {
	switch {
	case g.fixed != "":
		return string(RuleTableAccess)
	case g.key != "":
		return "table:" + g.key + "→" + string(g.level)
	}
	return "default:" + string(g.level)
}

// resolver works out levels for one policy and one catalog.
type resolver struct {
	policy  *Policy
	catalog *Catalog
	strict  bool
	// secrets has each `table` and `schema.table` that is secret.
	secrets map[string]bool
	// grants maps a Name in the catalog to its grant, so that a table with
	// thousands of partitions is gone through once.
	grants sync.Map
	// views maps the Name of a view to its viewTraits.
	views sync.Map
	// reviews maps a Name in the catalog to its []UnreviewedColumn.
	reviews  sync.Map
	reviewed func() markedColumns

	verdicts verdictCache

	tracing sync.Mutex
	labels  tracer // guarded by tracing
	shapes  *shaper
	filters *rowFilters
}

func (p *Policy) resolverFor(catalog *Catalog) *resolver {
	r := p.resolver.Load()
	if r == nil || r.catalog != catalog {
		r = &resolver{policy: p, catalog: catalog, strict: p.strict(), labels: tracer{catalog: catalog, marked: p.labelled(catalog), known: map[Name]origins{}}}
		r.filters, r.secrets = newRowFilters(p.rules.RowFilters, catalog), p.secretKeys(catalog)
		r.shapes = &shaper{masks: p.masksFor(catalog), catalog: catalog, view: r.view, withheld: r.withheld, filters: r.filters}
		r.shapes.byTable, r.reviewed = masksByTable(r.shapes.masks), sync.OnceValue(p.reviewed)
		r.shapes.bare = &shaper{
			catalog: catalog, filters: r.filters,
			view: func(Name) viewTraits { return viewTraits{} }, withheld: func(Name) []UnreviewedColumn { return nil },
		}
		p.resolver.Store(r)
	}
	return r
}

// effective is the lowest level among a relation and all whose rows it shows.
func (r *resolver) effective(name Name) grant {
	relation := r.catalog.relation(name)
	if relation == nil {
		return r.own(name, nil)
	}
	if cached, ok := r.grants.Load(name); ok {
		return cached.(grant)
	}
	start := name
	if relation.isIndex() {
		start = relation.Table
	}
	lowest := r.lowest(start)
	r.grants.Store(name, lowest)
	return lowest
}

func (r *resolver) lowest(start Name) grant {
	// A relation is trusted if it is reached through a view that the policy
	// names. Then only the gateway's own schema still counts, and statistics
	// or a copy that would show masked values or filtered rows.
	type step struct {
		name    Name
		trusted bool
	}
	lowest := grant{level: ReadWrite}
	seen := map[step]bool{}
	for queue := []step{{name: start}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if seen[at] {
			continue
		}
		seen[at] = true
		relation := r.catalog.relation(at.name)
		g := r.own(at.name, relation)
		if at.name.Schema == ownSchema || r.policy.rewrites() && builtin.Samples(at.name.Schema, at.name.Name) {
			return g
		} else if table := r.filters.copied(relation); table != "" {
			return grant{level: Deny, source: at.name, fixed: "is a materialized view, and holds rows of `" + table + "` that a row filter hides"}
		}
		if !at.trusted && (at.name == start || below(g.level, lowest.level)) {
			lowest = g
		}
		for _, child := range r.catalog.children[at.name] {
			queue = append(queue, step{child, at.trusted})
		}
		// Postgres's own views read secret tables in order to show their safe parts.
		if relation.isView() && !isSystem(at.name) {
			for _, read := range relation.Reads {
				queue = append(queue, step{read, at.trusted || g.key != ""})
			}
		}
	}
	return lowest
}

func isSystem(name Name) bool {
	return name.Schema == builtin.Catalog || name.Schema == builtin.InformationSchema
}

// own is the level of a name, or failing that of the nearest ancestors of
// relation that have one. relation may be nil.
func (r *resolver) own(name Name, relation *Relation) grant {
	g := r.policy.byName(name)
	if g.key != "" || g.fixed != "" || relation == nil || len(relation.Parents) == 0 {
		return g
	}
	var lowest grant
	seen := map[Name]bool{name: true}
	for queue := append([]Name(nil), relation.Parents...); len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		inherited, parent := r.policy.byName(queue[0]), r.catalog.relation(queue[0])
		switch {
		case inherited.key == "" && inherited.fixed == "" && parent != nil && len(parent.Parents) > 0:
			queue = append(queue, parent.Parents...)
		case lowest.level == "" || below(inherited.level, lowest.level):
			lowest = inherited
		}
	}
	if lowest.level == "" {
		return g
	}
	return lowest
}

func (p *Policy) byName(name Name) grant {
	if name.Schema == ownSchema {
		return grant{level: Deny, source: name, fixed: "holds the gateway's own data"}
	}
	if secret := builtin.Exposes(name.Schema, name.Name); secret != "" {
		if diagnostic := isDiagnostic(name) && builtin.SecretColumn(name.Schema, name.Name) == ""; !diagnostic || !p.rules.Diagnostics {
			return grant{level: Deny, source: name, fixed: "shows " + secret, diagnostic: diagnostic}
		}
	}
	return p.entry(name)
}

// entry is the level that the policy's own text gives a name.
func (p *Policy) entry(name Name) grant {
	g := grant{level: p.rules.DefaultLevel, source: name}
	for _, key := range []string{name.String(), name.Name} {
		if level, ok := p.rules.Tables[key]; ok {
			g.level, g.key = level, key
			break
		}
	}
	if p.rules.Diagnostics && isDiagnostic(name) {
		return diagnosticGrant(g)
	}
	if name.Schema == builtin.InformationSchema || name.Schema == builtin.Catalog && g.level == ReadWrite {
		return grant{level: Read, source: name, fixed: "is part of Postgres's catalog"}
	}
	return g
}
