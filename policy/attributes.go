package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
	"github.com/gatehouse/gatehouse/policy/internal/rowfilter"
)

// A verdict depends on no person. Their attributes reach Postgres as settings, whose
// values are bound.

// claimsSetting is where PostgREST and Supabase policies look.
const claimsSetting = "request.jwt.claims"

// WithAttributes denies a statement that needs an attribute which its sender lacks.
func (v Verdict) WithAttributes(attributes map[string]string) Verdict {
	for _, name := range v.Attributes {
		if v.Allowed && attributes[name] == "" {
			return Verdict{
				LogSQL: v.LogSQL, StatementType: v.StatementType, Fingerprint: v.Fingerprint, Tables: v.Tables, Beneath: v.Beneath,
				Writes: v.Writes, ChangesSchema: v.ChangesSchema, Filtered: v.Filtered, Attributes: v.Attributes,
			}.denied(&denial{rule: RuleRowFilter, reason: fmt.Sprintf("the rows that it may reach depend on the attribute `%s`, which you don't have. "+
				"An administrator sets it, with `gatehouse user set-attributes NAME %[1]s=VALUE`", name)})
		}
	}
	return v
}

// Claims has the attributes that the section `claims` names, sorted, or says that it passes all.
func (p *Policy) Claims() (attributes []string, all bool) {
	return distinct(p.rules.Claims.Attributes()), p.rules.Claims.All
}

// Claimed has those of a person's attributes that the section `claims` passes on.
func (p *Policy) Claimed(attributes map[string]string) map[string]string {
	claimed := maps.Clone(attributes)
	if !p.rules.Claims.All {
		named := p.rules.Claims.Attributes()
		maps.DeleteFunc(claimed, func(name, _ string) bool { return !slices.Contains(named, name) })
	}
	return claimed
}

// Settings gives set each setting that a person's statements read. They must last for one
// transaction. Without filters, it leaves out those that only a row filter reads.
func (p *Policy) Settings(user string, attributes map[string]string, filters bool, set func(name, value string)) {
	for _, a := range p.attributes {
		if value := attributes[a.name]; filters && value != "" {
			set(a.setting, value)
		}
	}
	if !p.rules.Claims.Passed() {
		return
	}
	claims := map[string]any{"sub": user}
	if p.rules.Role != "" {
		claims["role"] = p.rules.Role
	}
	maps.Copy(claims, p.rules.Claims.Of(attributes))
	encoded, _ := json.Marshal(claims) // texts always encode
	set(claimsSetting, string(encoded))
}

// An attribute is one that a row filter reads.
type attribute struct{ name, setting string }

func attributesOf(rules policyfile.Rules) (attributes []attribute) {
	var names []string
	for _, condition := range rules.RowFilters {
		names = append(names, condition.Attributes...)
	}
	for _, name := range distinct(names) {
		attributes = append(attributes, attribute{name, rowfilter.Setting(name)})
	}
	return attributes
}
