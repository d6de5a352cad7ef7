package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Setting is a key of the file, such as "guardrails.block_ddl". Its Value is empty if it has none.
type Setting struct{ Key, Value string }

// Summary has each setting but the tables' levels, masks and row filters. The keys and their order are always the same.
func (p *Policy) Summary() []Setting {
	r := p.rules
	var untrusted, tenancy []string
	for _, key := range r.Untrusted {
		untrusted = append(untrusted, key.Dotted())
	}
	for _, table := range slices.Sorted(maps.Keys(r.Tenant.Tables)) {
		if column := r.Tenant.Tables[table]; column == "" {
			tenancy = append(tenancy, table+" exempt")
		} else {
			tenancy = append(tenancy, table+" by "+column)
		}
	}
	if r.Tenant.Column != "" {
		tenancy = slices.Insert(tenancy, 0, r.Tenant.Column)
	}
	return []Setting{
		{"role", r.Role},
		{"search_path", strings.Join(r.SearchPath, ", ")},
		{"tenant_scope", strings.Join(tenancy, ", ")},
		{"diagnostics", fmt.Sprint(r.Diagnostics)},
		{"claims", r.Claims.Spelled()},
		{"labels.secret_tables", strings.Join(r.SecretTables, ", ")},
		{"labels.untrusted_columns", strings.Join(untrusted, ", ")},
		{"functions.allow", strings.Join(r.Functions, ", ")},
		{"budgets.rows_per_day", spellBound(r.Budgets.RowsPerDay)},
		{"budgets.bytes_per_day", spellBound(r.Budgets.BytesPerDay)},
		{"approvals.row_changes", fmt.Sprint(r.Approvals.RowChanges)},
		{"approvals.whole_table_writes", fmt.Sprint(r.Approvals.WholeTableWrites)},
		{"approvals.schema_changes", fmt.Sprint(r.Approvals.SchemaChanges)},
		{"approvals.trial_runs", fmt.Sprint(!r.TrialsWait)},
		{"guardrails.block_unqualified_dml", fmt.Sprint(r.Guardrails.BlockUnqualifiedDML)},
		{"guardrails.block_ddl", fmt.Sprint(r.Guardrails.BlockDDL)},
		{"guardrails.block_dml", fmt.Sprint(r.Guardrails.BlockDML)},
		{"limits.statement_timeout_ms", fmt.Sprint(r.Limits.StatementTimeout.Milliseconds())},
		{"limits.lock_timeout_ms", fmt.Sprint(r.Limits.LockTimeout.Milliseconds())},
		{"limits.max_rows", fmt.Sprint(r.Limits.MaxRows)},
		{"limits.max_bytes", fmt.Sprint(r.Limits.MaxBytes)},
		{"limits.max_affected_rows", fmt.Sprint(r.Limits.MaxAffectedRows)},
		{"undo.keep_days", fmt.Sprint(r.UndoDays)},
		{"unreviewed_columns", map[bool]string{false: "show", true: "withhold"}[r.WithholdsUnreviewed]},
		{"notes", spellNotes(r.Notes)},
	}
}

func spellBound(bound int64) string {
	if bound == 0 {
		return ""
	}
	return fmt.Sprint(bound)
}
