package policy

import (
	"errors"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// largeStatement is the length from which statements are decided one at a
// time, since a tree can take some hundred times the memory of its text.
const largeStatement = 64 << 10

// decision is what the rules look at.
type decision struct {
	policy    *Policy
	request   Request
	resolver  *resolver
	statement *syntax.Statement
	usage     *usage.Usage
	accesses  []access
	calls     functionCheck
	// rewritten has the statement's masks, row filters and fences.
	rewritten mask.Result
}

// denial is a rule's objection. matched is set if it is finer than the rule.
type denial struct {
	rule            Rule
	reason, matched string
}

// Decide gives the verdict on one statement. It must then run under the catalog's search
// path, standard_conforming_strings=on and client_encoding=UTF8.
func (p *Policy) Decide(catalog *Catalog, req Request) Verdict {
	resolver := p.resolverFor(catalog)
	if v, ok := resolver.verdicts.get(req); ok {
		return v
	}
	defer p.waitIfLarge(req.SQL)()
	statement, err := catalog.parse(req.SQL)
	v := Verdict{LogSQL: statement.Redacted()}
	if errors.Is(err, syntax.ErrMultiple) {
		return v.denied(&denial{rule: RuleMultiStatement, reason: err.Error()})
	} else if err != nil {
		return v.denied(&denial{rule: RuleParseError, reason: err.Error()})
	}

	d := decision{policy: p, request: req, resolver: resolver, statement: statement, usage: usage.Of(statement)}
	d.accesses = resolver.accesses(d.usage.Relations)
	v.StatementType, v.Fingerprint = d.usage.Type, statement.Fingerprint()
	v.Writes, v.ChangesSchema = d.usage.Writes(), d.usage.ChangesSchema
	for _, a := range d.accesses {
		v.Tables = append(v.Tables, a.name.String())
		v.UnknownName = v.UnknownName || a.unknown
	}
	slices.Sort(v.Tables)
	v.Tables = slices.Compact(v.Tables)
	v.Beneath = d.beneath(v.Tables)

	for _, rule := range []func() *denial{d.scope, d.tableAccess, d.tenantScope, d.statementKind, d.guardrails, d.functions, d.rewrite, d.analyzedWrite, d.readOnly} {
		denied := rule()
		if v.UnknownName = v.UnknownName || d.calls.unknown; denied != nil {
			v.Relies = d.dependencies()
			return v.denied(denied).under(p.profile)
		}
	}
	v.Allowed, v.Relies, v.Masked, v.NeedsMaskKey = true, d.dependencies(), d.rewritten.Masked, d.rewritten.Keyed
	v.Reason, v.MatchedRule = "The policy allows this statement.", d.decidingGrant().matchedRule()
	v.Untrusted, v.ComparesMasked, v.ErrorRisk = d.untrusted(), d.rewritten.Compares, d.errorRisk()
	v.Secret, v.ReturnsRows = d.secret(), d.statement.ReturnsRows()
	v.Withheld, v.Tokens = d.withheld(), d.tokens()
	v.Count, v.changes = d.count(), d.changes()
	for name := range v.changes {
		if table := catalog.relation(name); table != nil && table.Kind == KindForeignTable {
			v.ChangesForeignTable = true
		}
	}
	if target := d.usage.Target; target != nil {
		v.Target = catalog.resolve(Name{target.Schemaname, target.Relname})
	}
	v.Targets, v.CallsVolatile = d.writes(&v), d.calls.volatile
	if rule, reason := d.hold(); rule != "" {
		v.Hold, v.Reason, v.MatchedRule = rule, reason, string(rule)
	}
	v = v.heldForMasks(d.rewritten)
	v.Filtered, v.Attributes = d.filtered()
	edits := d.rewritten.Edits
	if v.Unanalyzed = v.Filtered && d.analyzes(); v.Unanalyzed {
		edits = append(edits, statement.WithoutAnalyze())
	}
	if !v.Writes {
		edits = append(edits, statement.CapRows(p.rules.Limits.MaxRows+1)...)
		if d.asSent(v) {
			v.lookup = d.lookup(edits)
			// No new operator or cast can change a lookup, and to look for one costs as much as the rest of its check.
			v.Relies.Operators = v.Relies.Operators && v.lookup.sql == ""
		}
	}
	v.edited = statement.Edit(edits)
	v.SQL, v.ChecksAfter = v.edited.String(), d.rewritten.Checks.After
	if v.check = d.rewritten.Checks.Returned; v.check != "" {
		v.returning = statement.Returning(catalog.grammar())
		v.SQL, v.LeadsWithCheck = v.returning.With(v.edited, v.check), true
	}
	resolver.verdicts.put(&d, v)
	return v
}

// asSent reports whether the text that was parsed is the request's, and may be logged as it is.
func (d *decision) asSent(v Verdict) bool {
	return v.LogSQL == d.request.SQL && d.statement.Text == d.request.SQL
}

// waitIfLarge makes a large statement wait for its turn.
func (p *Policy) waitIfLarge(sql string) (done func()) {
	if len(sql) < largeStatement || len(sql) > syntax.MaxBytes {
		return func() {}
	}
	p.large.Lock()
	return p.large.Unlock
}

func (v Verdict) denied(d *denial) Verdict {
	v.Rule, v.MatchedRule = d.rule, d.matched
	if d.matched == "" {
		v.MatchedRule = string(d.rule)
	}
	v.Reason = "Gatehouse denied this statement: " + d.reason + "."
	return v
}

// under keeps a denial's advice from being followed in the base, or with a section that
// drops the base's rules. What a credential lacks is no matter of the policy.
func (v Verdict) under(profile string) Verdict {
	if profile != "" && v.Rule != RuleScope {
		v.Reason += " The profile `" + profile + "` applies: make any change to the policy there, where a section replaces the base's whole."
	}
	return v
}
