package policy

import (
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// isDiagnostic reports whether `diagnostics: true` opens a relation.
func isDiagnostic(name Name) bool {
	return isStatementsView(name) || name.Schema == builtin.Catalog && builtin.Diagnoses(name.Name)
}

// isStatementsView holds for those of pg_stat_statements, which may be in any schema.
func isStatementsView(name Name) bool {
	return name.Name == builtin.Statements || name.Name == builtin.Statements+"_info"
}

// diagnosticGrant takes the policy's own grant for a name that it diagnoses. Only an entry closes that.
func diagnosticGrant(g grant) grant {
	if g.key != "" && g.level == Deny {
		return g
	}
	return grant{level: Read, source: g.source, fixed: "`diagnostics` opens only for reading"}
}

// masksFor has the policy's masks, and then those that its diagnostics need.
func (p *Policy) masksFor(catalog *Catalog) []policyfile.ColumnMask {
	masks := slices.Clip(p.rules.Masks)
	if !p.rules.Diagnostics {
		return masks
	}
	add := func(name Name, kind mask.Kind, columns ...string) {
		for _, column := range columns {
			key := policyfile.ColumnKey{Schema: name.Schema, Table: name.Name, Column: column}
			masks = append(masks, policyfile.ColumnMask{ColumnKey: key, Transform: mask.Transform{Kind: kind}})
		}
	}
	add(Name{builtin.Catalog, builtin.Activity}, mask.SessionText, "query")
	add(Name{builtin.Catalog, builtin.Settings}, mask.SettingValue, "setting", "boot_val", "reset_val")
	add(Name{builtin.Catalog, builtin.Settings}, mask.SessionText, "sourcefile")
	if catalog == nil {
		return masks
	}
	for name, relation := range catalog.relations {
		if !isStatementsView(name) {
			continue
		}
		// It goes by types, as anyone can give a view that name.
		for i, columnType := range relation.Types {
			switch columnType {
			case "oid", "boolean", "integer", "bigint", "numeric", "double precision", "timestamp with time zone":
			case "text":
				add(name, mask.StatementText, relation.Columns[i])
			default:
				add(name, mask.NullOut, relation.Columns[i])
			}
		}
	}
	return masks
}

// opensCall reports whether `diagnostics: true` allows a call that no policy does otherwise.
func (p *Policy) opensCall(call usage.Call) bool {
	return p.rules.Diagnostics && (builtin.IsDiagnosticFunction(call.Name) || call.Name == "current_setting" && builtin.IsTuningSetting(call.FirstText))
}

// closedCalls are those of a view that `diagnostics: true` doesn't allow there.
func (p *Policy) closedCalls(view *Relation) []Name {
	if !p.rules.Diagnostics {
		return view.Calls
	}
	name := Name{view.Schema, view.Name}
	return slices.DeleteFunc(slices.Clone(view.Calls), func(call Name) bool {
		// Each view of the extension calls a function of its own name.
		return call.Schema == builtin.Catalog && builtin.IsDiagnosticFunction(call.Name) || isStatementsView(name) && call == name
	})
}

// refusal is that of the statement's kind, but for a SHOW that `diagnostics: true` bears on.
func (d *decision) refusal() string {
	show := d.statement.Tree.GetVariableShowStmt()
	switch tuning, open := builtin.IsTuningSetting(show.GetName()), d.policy.rules.Diagnostics; {
	case tuning && open:
		return ""
	case tuning:
		return "SHOW reads settings, and needs `diagnostics: true`; without that, " + builtin.Instead("current_setting")
	case open && show != nil:
		return "SHOW gives only a tuning setting, such as work_mem. Read `pg_settings`, which lists all settings, and withholds the values of the others"
	}
	return d.usage.Refusal
}
