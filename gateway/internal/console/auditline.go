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
		l.Detail = attempt.Says.SQL
	}
	plan, outcome := line.Plan(), line.Outcome()
	switch {
	case line.Says.Decision == trail.Denied:
		l.Result, l.Tone = "denied", "bad"
	case plan != nil && plan.Says.Action != "proposed":
		l.Result, l.Tone, l.Decider = plan.Says.Action, tone(approval.State(plan.Says.Action)), plan.Says.By
	case outcome != nil && outcome.Type == store.Failed:
		l.Result, l.Tone = "failed", "warn"
	case line.Says.Decision == trail.Held:
		l.Result, l.Tone = "held", "warn"
	default:
		l.Result = "allowed"
	}
	return l
}

func describeRow(r *trail.Row) securityEntry {
	says := r.Says
	words := func(what, facts string) securityEntry { return securityEntry{At: r.At(), What: what, Facts: facts} }
	switch r.Type {
	case store.Attempted:
		return words("Asked", "")
	case store.Decided:
		what := map[trail.Kind]string{trail.Allowed: "Allowed", trail.Denied: "Denied", trail.Held: "Held for a person"}[says.Decision]
		if says.Rule != "" {
			what += " by the rule " + says.Rule
		}
		return words(what, says.Reason)
	case store.Executed:
		return words("Ran", fmt.Sprintf("%s returned, %d changed, in %.1f ms", plural(says.Returned, "row"), says.Affected, says.Milliseconds))
	case store.Failed:
		return words("Failed", says.Error)
	case store.Approval:
		return words(approvalWords(says), says.Reason)
	case store.Module:
		return words("Module "+says.Action, strings.TrimSpace(says.Module+" "+says.Version))
	case store.PolicyReloaded:
		return words("Policy loaded", "")
	default:
		return describeSecurityEvent(&r.Event)
	}
}

func approvalWords(says trail.Payload) string {
	switch state := approval.State(says.Action); {
	case says.Action == "proposed":
		return "Plan proposed by an agent of " + says.Proposer
	case says.Action == "refused":
		return "A decision by " + cmp.Or(says.By, "an agent") + " was not accepted"
	case state == approval.Failed, state == approval.Unknown:
		return "Plan approved by " + says.By + ", outcome " + says.Action
	case says.By != "":
		return "Plan " + says.Action + " by " + says.By
	default:
		return "Plan " + says.Action
	}
}
