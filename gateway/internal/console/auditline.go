package console

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/store"
)

// An auditLine is a call or another event, in words.
type auditLine struct {
	trail.Line

	// Agent is the label of the credential, if it is an agent's.
	Agent        string
	What, Detail string

	// Result is where a call stands, in the colour Tone. Decider is who decided about its plan.
	Result, Tone, Decider string
}

func describeLines(lines []trail.Line, labels map[string]string) []auditLine {
	described := make([]auditLine, len(lines))
	for i, line := range lines {
		described[i] = describeLine(line, labels)
	}
	return described
}

func describeLine(line trail.Line, labels map[string]string) auditLine {
	l := auditLine{Line: line, Agent: labels[line.Credential]}
	if !line.IsCall() {
		words := describeRow(line.Row)
		l.What, l.Detail = words.What, words.Facts
		return l
	}
	l.What = line.Tool
	if attempt := line.Attempt(); attempt != nil {
		l.Detail = attempt.Fields.SQL
	}
	plan, outcome := line.Plan(), line.Outcome()
	switch {
	case line.Fields.Decision == trail.Denied:
		l.Result, l.Tone = "denied", "bad"
	case plan != nil && plan.Fields.Action != "proposed":
		l.Result, l.Tone, l.Decider = plan.Fields.Action, tone(approval.State(plan.Fields.Action)), plan.Fields.By
	case outcome != nil && outcome.Type == store.Failed:
		l.Result, l.Tone = "failed", "warn"
	case line.Fields.Decision == trail.Held:
		l.Result, l.Tone = "held", "warn"
	default:
		l.Result = "allowed"
	}
	return l
}

func describeRow(r *trail.Row) securityEntry {
	fields := r.Fields
	words := func(what, facts string) securityEntry { return securityEntry{At: r.At(), What: what, Facts: facts} }
	switch r.Type {
	case store.Attempted:
		return words("Asked", "")
	case store.Decided:
		what := map[trail.Kind]string{trail.Allowed: "Allowed", trail.Denied: "Denied", trail.Held: "Held for a person"}[fields.Decision]
		if fields.Rule != "" {
			what += " by the rule " + fields.Rule
		}
		return words(what, fields.Reason)
	case store.Executed:
		return words("Ran", fmt.Sprintf("%s returned, %d changed, in %.1f ms", plural(fields.Returned, "row"), fields.Affected, fields.Milliseconds))
	case store.Failed:
		return words("Failed", fields.Error)
	case store.Approval:
		return words(approvalWords(fields), fields.Reason)
	case store.Module:
		return words("Module "+fields.Action, strings.TrimSpace(fields.Module+" "+fields.Version))
	case store.PolicyReloaded:
		return words("Policy loaded", "")
	default:
		return describeSecurityEvent(&r.Event)
	}
}

func approvalWords(fields trail.PayloadFields) string {
	switch state := approval.State(fields.Action); {
	case fields.Action == "proposed":
		return "Plan proposed by an agent of " + fields.Proposer
	case fields.Action == "refused":
		return "A decision by " + cmp.Or(fields.By, "an agent") + " was not accepted"
	case state == approval.Failed, state == approval.Unknown:
		return "Plan approved by " + fields.By + ", outcome " + fields.Action
	case fields.By != "":
		return "Plan " + fields.Action + " by " + fields.By
	default:
		return "Plan " + fields.Action
	}
}
