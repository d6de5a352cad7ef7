package auditlog

import (
	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/approvals"
	"github.com/gatehouse/gatehouse/gateway/internal/console/eventtext"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/store"
)

// A describedLine is a call or another event, in words.
type describedLine struct {
	trail.Line

	// Agent is the label of the credential, if it is an agent's.
	Agent        string
	What, Detail string

	// Result is where a call stands, in the colour Colour. Decider is who decided about its plan.
	Result, Colour, Decider string
}

func describeLines(lines []trail.Line, labels map[string]string) []describedLine {
	described := make([]describedLine, len(lines))
	for i, line := range lines {
		described[i] = describeLine(line, labels)
	}
	return described
}

func describeLine(line trail.Line, labels map[string]string) describedLine {
	l := describedLine{Line: line, Agent: labels[line.Credential]}
	if !line.IsCall() {
		d := eventtext.Row(line.Row)
		l.What, l.Detail = d.What, d.Facts
		return l
	}
	l.What = line.Tool
	if attempt := line.Attempt(); attempt != nil {
		l.Detail = attempt.Fields.SQL
	}
	plan, outcome := line.Plan(), line.Outcome()
	switch {
	case line.Fields.Decision == trail.Denied:
		l.Result, l.Colour = "denied", "bad"
	case plan != nil && plan.Fields.Action != "proposed":
		l.Result, l.Colour, l.Decider = plan.Fields.Action, approvals.StateColour(approval.State(plan.Fields.Action)), plan.Fields.By
	case outcome != nil && outcome.Type == store.Failed:
		l.Result, l.Colour = "failed", "warn"
	case line.Fields.Decision == trail.Held:
		l.Result, l.Colour = "held", "warn"
	default:
		l.Result = "allowed"
	}
	return l
}
