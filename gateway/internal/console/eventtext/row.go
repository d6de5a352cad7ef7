package eventtext

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/store"
)

// Row describes a row of any type. plan is that of its line, and may be nil.
func Row(r *trail.Row, plan *trail.Plan) Description {
	fields := r.Fields
	describe := func(what, facts string) Description { return Description{At: r.At(), What: what, Facts: facts} }
	switch r.Type {
	case store.Attempted:
		if r.AsksForUndo() {
			return describe("Asked", Undo(fields))
		}
		return describe("Asked", "")
	case store.Decided:
		what := map[trail.Kind]string{trail.Allowed: "Allowed", trail.Denied: "Denied", trail.Held: "Held for a person"}[fields.Decision]
		if fields.Rule != "" {
			what += " by the rule " + fields.Rule
		}
		return describe(what, fields.Reason)
	case store.Executed:
		return describe("Ran", fmt.Sprintf("%s returned, %d changed, in %.1f ms", page.Plural(fields.Returned, "row"), fields.Affected, fields.Milliseconds))
	case store.Failed:
		return describe("Failed", fields.Error)
	case store.Approval:
		if plan != nil && plan.IsVoid(r) {
			return describe("An approval by "+fields.By+" did not go through", "")
		}
		return describe(describeApproval(fields))
	case store.Module:
		return describe("Module "+fields.Action, strings.TrimSpace(fields.Module+" "+fields.Version))
	case store.PolicyReloaded:
		return describe("Policy loaded", "")
	default:
		return SecurityEvent(&r.Event)
	}
}

// Undo says what a row that AsksForUndo asks for.
func Undo(asked trail.PayloadFields) string {
	what := "Undo the write " + asked.Undoes
	if asked.DryRun {
		what = "Preview the undo of the write " + asked.Undoes
	}
	if asked.UndoneTool != "" {
		what += ", made with " + asked.UndoneTool
	}
	return what
}

func describeApproval(fields trail.PayloadFields) (what, facts string) {
	switch state := approval.State(fields.Action); {
	case fields.Action == approval.ActionProposed:
		return "Plan proposed by an agent of " + fields.Proposer, fields.Reason
	case fields.Action == approval.ActionRefused:
		return "A decision by " + cmp.Or(fields.By, "an agent") + " was not accepted", fields.Reason
	case fields.Action == approval.ActionTrialStarted:
		return "Trial started by " + fields.By, "A trial is rolled back, but its triggers may reach outside the database."
	case fields.Action == approval.ActionTried:
		return "Trial by " + fields.By + " ended", "The plan now shows the effect that was found."
	case state == approval.Waiting:
		return "Plan waits again", "Nothing was changed."
	case state == approval.Failed, state == approval.Unknown:
		return "Plan approved by " + fields.By + ", outcome " + fields.Action, "The agent is told: “" + fields.Reason + "”"
	case state == approval.Expired:
		return "Plan expired", "Nobody decided in time."
	case fields.By != "":
		return "Plan " + fields.Action + " by " + fields.By, fields.Reason
	default:
		return "Plan " + fields.Action, fields.Reason
	}
}
