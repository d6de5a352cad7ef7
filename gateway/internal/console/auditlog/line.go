package auditlog

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/approvals"
	"github.com/gatehouse/gatehouse/gateway/internal/console/eventtext"
	"github.com/gatehouse/gatehouse/gateway/internal/excerpt"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

// unnamedDatabase is the log's name for the only database of a policy that names none.
const unnamedDatabase = "__default__"

// A describedLine is a call or another event, in words.
type describedLine struct {
	trail.Line

	// Agent is the label of the credential, if it is an agent's.
	Agent        string
	What, Detail string

	// Params are those of a SQL statement, as JSON. Records are the ids that a command was about.
	Params  string
	Records []string

	// Result is where a call stands, in the colour Colour.
	Result, Colour string

	PlanID string

	// Undoes is the id of the write that an undo is about.
	Undoes string

	// These are empty until the plan is decided, or has lapsed.
	Decider, PlanReason string
	DecidedAt           time.Time
}

// DatabaseName is empty for a database that has no name.
func (l describedLine) DatabaseName() string {
	if l.Database == unnamedDatabase {
		return ""
	}
	return l.Database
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
		d := eventtext.Row(line.Row, line.Plan)
		l.What, l.Detail, l.PlanID = d.What, cmp.Or(d.Facts, line.Fields.SQL), line.Fields.PlanID
		return l
	}
	l.What, l.PlanID = line.Tool, line.Repeats()
	if attempt := line.Attempt(); attempt != nil && attempt.AsksForUndo() {
		l.Detail, l.Undoes = eventtext.Undo(attempt.Fields), attempt.Fields.Undoes
	} else if attempt != nil {
		l.addAttempt(attempt.Fields)
		l.markCuts(cutsOf(line, attempt))
	}
	if outcome := line.Outcome(); outcome != nil && len(outcome.Fields.RecordIDs) > 0 {
		l.Records = outcome.Fields.RecordIDs
	}
	// A retry that failed by itself was not given the plan.
	if line.Plan != nil && (line.Repeats() == "" || line.Outcome() == nil) {
		l.addPlan(line.Plan)
	} else {
		l.Result, l.Colour = resultWithoutPlan(line)
	}
	return l
}

func (l *describedLine) addAttempt(asked trail.PayloadFields) {
	switch {
	case asked.SQL != "":
		params := jsontext.Value(asked.Params).Clone()
		_ = params.Format() // spells out what the log has escaped, such as < and &; there may be none
		l.Detail, l.Params = asked.SQL, string(params)
	case l.Tool == approval.GetTool:
		l.PlanID = asked.Target
	case asked.Target != "":
		l.Records = []string{asked.Target}
	}
}

func (l *describedLine) markCuts(cuts excerpt.Cuts) {
	mark := func(text *string, name string) {
		if cut, ok := cuts[name]; ok && *text != "" {
			*text += fmt.Sprintf(" … (cut from %d bytes)", cut.Bytes)
		}
	}
	mark(&l.Detail, "sql_raw")
	mark(&l.Params, "params")
}

func (l *describedLine) addPlan(plan *trail.Plan) {
	l.PlanID = plan.ID
	if plan.State == approval.Waiting {
		l.Result, l.Colour = "held", "warn"
		return
	}
	l.Result, l.Colour, l.PlanReason = string(plan.State), approvals.StateColour(plan.State), plan.Reason()
	if decision := plan.Decision(); decision != nil {
		l.Decider, l.DecidedAt = decision.Fields.By, decision.At()
	}
}

func resultWithoutPlan(line trail.Line) (result, colour string) {
	switch outcome := line.Outcome(); {
	case line.Fields.Decision == trail.Denied:
		return "denied", "bad"
	case outcome != nil && outcome.Fields.ErrorClass == tool.ClassUncertain:
		return "unknown", "warn"
	case outcome != nil && outcome.Type == store.Failed:
		return "failed", "warn"
	case line.Repeats() != "": // the plan's own rows were deleted
		return "repeated", ""
	case line.Fields.Decision == trail.Held:
		return "held", "warn"
	default:
		return "allowed", ""
	}
}
