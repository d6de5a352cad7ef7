package policy

import (
	"fmt"

	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

func dangerous(format string, args ...any) *denial {
	return &denial{rule: RuleDangerousStatement, reason: fmt.Sprintf(format, args...)}
}

// target names the first relation that the statement changes or locks.
func (d *decision) target() string {
	for _, a := range d.accesses {
		if a.use != usage.Read {
			return "`" + a.name.String() + "`"
		}
	}
	return "the database"
}

func (d *decision) scope() *denial {
	if !d.usage.Writes() || d.request.MayWrite {
		return nil
	}
	return &denial{rule: RuleScope, reason: "it changes or locks " + d.target() + ", and this credential may only read"}
}

func (d *decision) statementKind() *denial {
	if refusal := d.refusal(); refusal != "" {
		return dangerous("%s", refusal)
	}
	// ALTER TABLE also works on views and sequences.
	for _, a := range d.accesses {
		if a.use == usage.Alter && a.relation != nil && !a.relation.isIndex() &&
			a.relation.Kind != KindTable && a.relation.Kind != KindPartitionedTable {
			return dangerous("`%s` is not a table or an index, and only those may be changed; ask a database administrator", a.name)
		}
	}
	return nil
}

func (d *decision) readOnly() *denial {
	if c := d.resolver.catalog; c != nil && c.server.ReadOnly != "" && d.usage.Writes() && !d.usage.OnlyPlans {
		return &denial{rule: RuleReadOnlyDatabase, reason: "it changes or locks " + d.target() + ", and the database " + c.server.ReadOnly +
			". It is read-only, whatever the policy says; tell the user"}
	}
	return nil
}

func (d *decision) guardrails() *denial {
	switch g := d.policy.rules.Guardrails; {
	case g.BlockDDL && d.usage.ChangesSchema:
		return dangerous("it creates, alters, empties or drops %s. To allow it, set `guardrails.block_ddl: false`", d.target())
	case g.BlockDML && d.usage.ChangesRows:
		return dangerous("it changes rows of %s. To allow it, set `guardrails.block_dml: false`", d.target())
	case g.BlockUnqualifiedDML && d.usage.Unqualified != nil:
		return dangerous("it could change every row of `%s`. Add a WHERE that names a column, "+
			"or set `guardrails.block_unqualified_dml: false`", d.usage.Unqualified.Relname)
	}
	return nil
}
