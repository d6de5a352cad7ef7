package policy

import (
	"cmp"
	"fmt"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// access is one use of a relation, resolved against the catalog and the policy.
type access struct {
	name Name
	use  usage.Use
	// change is set for a write.
	change usage.Change
	// ambiguous says that the name has no schema, and could come to mean another relation.
	ambiguous bool
	// relation is nil if it is new, unknown, or there is no catalog.
	relation *Relation
	unknown  bool
	grant    grant
}

func (r *resolver) accesses(mentions []usage.Relation) []access {
	accesses := make([]access, 0, len(mentions))
	for _, mention := range mentions {
		written := Name{mention.Node.Schemaname, mention.Node.Relname}
		a := access{use: mention.Use, change: mention.Change}
		if mention.Use == usage.Create || mention.Use == usage.CreateChild {
			a.name = r.catalog.place(written)
			a.grant = r.policy.byName(a.name)
			if mention.Use == usage.CreateChild && a.grant.key == "" && a.grant.fixed == "" {
				// It takes the level of its parents, which are checked themselves.
				a.grant = grant{level: ReadWrite}
			}
			accesses = append(accesses, a)
			continue
		}
		a.name = r.catalog.resolve(written)
		a.relation, a.grant = r.catalog.relation(a.name), r.effective(a.name)
		a.unknown = r.catalog != nil && a.relation == nil
		a.ambiguous = a.relation != nil && written.Schema == "" && r.catalog.ambiguous(a.name)
		accesses = append(accesses, a)

		// An index keeps the level of its table under any name.
		if (mention.NewSchema != "" || mention.NewName != "") && !a.relation.isIndex() {
			renamed := Name{cmp.Or(mention.NewSchema, a.name.Schema), cmp.Or(mention.NewName, a.name.Name)}
			accesses = append(accesses, access{name: renamed, use: usage.Create, grant: r.own(renamed, a.relation)})
		}
	}
	return accesses
}

func (a access) needs() Level {
	if a.use == usage.Read {
		return Read
	}
	return ReadWrite
}

func (d *decision) tableAccess() *denial {
	for i, a := range d.accesses {
		if a.grant.fixed != "" {
			a.grant = d.roleListing(a)
			d.accesses[i] = a
		}
		if below(a.grant.level, a.needs()) {
			reason := a.explain()
			if a.grant.fixed == "" && d.usage.ChangesSchema && d.policy.rules.Guardrails.BlockDDL {
				reason += ", and set `guardrails.block_ddl: false`"
			}
			return &denial{rule: RuleTableAccess, reason: reason, matched: a.grant.matchedRule()}
		}
		if a.change.Upserts && d.resolver.view(a.name).hidesDenied() {
			return &denial{rule: RuleTableAccess, reason: fmt.Sprintf("the view `%s` hides rows of a denied table, and ON CONFLICT DO UPDATE "+
				"could change and return one of them. Send an UPDATE, and an INSERT if that changes no row", a.name)}
		}
	}
	return nil
}

func (a access) explain() string {
	action := [...]string{
		usage.Read: "reads", usage.Lock: "locks rows of", usage.Write: "writes to",
		usage.Alter: "changes", usage.Create: "creates", usage.CreateChild: "creates",
	}[a.use]
	g := a.grant
	reason := fmt.Sprintf("it %s `%s`, which", action, a.name)
	if g.source != a.name {
		reason += fmt.Sprintf(" takes its level from `%s`, which", g.source)
	}
	if column := builtin.SecretColumn(a.name.Schema, a.name.Name); column != "" && g.level == Deny && g.fixed != "" {
		return fmt.Sprintf("%s %s. Name the columns that you need, without `%s`, `*` or a whole row", reason, g.fixed, column)
	}
	if g.diagnostic && a.use == usage.Read {
		return fmt.Sprintf("%s %s. To allow it, with what may be secret withheld, set `diagnostics: true`", reason, g.fixed)
	}
	if g.fixed != "" {
		return fmt.Sprintf("%s %s. No policy allows that", reason, g.fixed)
	}
	key := cmp.Or(g.key, g.source.String())
	if a.relation.isView() && g.source != a.name {
		// Naming the view opens less than naming what it reads.
		key = a.name.String()
	}
	return fmt.Sprintf("%s is `%s` in the policy. To allow it, set `%s: %s` under `table_access.tables`",
		reason, g.level, key, a.needs())
}

// decidingGrant is what an allowed statement is credited to: the level of the
// first relation that it changes, or else of the first that it reads.
func (d *decision) decidingGrant() grant {
	for _, a := range d.accesses {
		if a.use != usage.Read && a.grant.source != (Name{}) {
			return a.grant
		}
	}
	if len(d.accesses) > 0 {
		return d.accesses[0].grant
	}
	return grant{level: d.policy.rules.DefaultLevel}
}

// targets has each relation that the statement writes to once, with all that it does there.
func (d *decision) targets() (targets []access) {
	places := map[Name]int{}
	for _, a := range d.accesses {
		if a.use != usage.Write || a.relation == nil {
			continue
		}
		if i, seen := places[a.name]; seen {
			targets[i].change = targets[i].change.And(a.change)
		} else {
			places[a.name], targets = len(targets), append(targets, a)
		}
	}
	return targets
}
