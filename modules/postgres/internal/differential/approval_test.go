package differential

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
)

// A failed plan has only a sentence.
var sqlState = regexp.MustCompile(`SQLSTATE (\w{5})`)

// approve plays the person, and returns what the agent then fetches.
func (cp *comparison) approve(plan string) answer {
	cp.heldBy = cp.lastLogged("DECIDED").Payload.Rule

	shown := cp.server.asOwner(http.MethodGet, "/api/plans/"+plan)
	cp.forbid(cp.hidden, "the preview", shown.Body.String())
	var preview struct {
		Effect *struct {
			RowCount *int `json:"row_count"`
			Warning  string
		}
	}
	if json.Unmarshal(shown.Body.Bytes(), &preview) != nil || preview.Effect == nil {
		cp.fault("the plan has no effect to show", "%.900s", shown.Body)
	} else {
		cp.previewed, cp.warned = preview.Effect.RowCount, strings.Contains(preview.Effect.Warning, "masked")
	}
	cp.checkHold()

	// The plan's result must set off containment by itself.
	cp.server.setContained(false)
	decided := cp.server.asOwner(http.MethodPost, "/api/approve/"+plan)
	cp.forbid(cp.hidden, "the answer to the approver", decided.Body.String())

	var fetched struct {
		Value struct {
			Status, Reason string
			Result         answer
		}
	}
	body := cp.server.callTool("plan__get", map[string]any{"id": plan}, &fetched)
	cp.checkReceived("the answer of plan__get", body)
	if fetched.Value.Status == "waiting" {
		// Only so many plans may wait.
		cp.server.asOwner(http.MethodPost, "/api/reject/"+plan)
	}
	a := fetched.Value.Result
	if m := sqlState.FindStringSubmatch(fetched.Value.Reason); m != nil && fetched.Value.Status == "failed" {
		a.Allowed, a.Error = new(true), &failure{SQLState: m[1], Message: fetched.Value.Reason}
	} else if m := sqlState.FindStringSubmatch(decided.Body.String()); m != nil && cp.previewed == nil {
		// A write whose trial waited fails only now, and may keep waiting.
		a.Allowed, a.Error = new(true), &failure{SQLState: m[1], Message: decided.Body.String()}
	}
	a.body = decided.Body.String() + body
	return a
}

// checkHold goes by the approver's warning too, as containment is logged in
// place of any other rule.
func (cp *comparison) checkHold() {
	cp.countRule("held", cp.heldBy, "")
	switch {
	case cp.heldBy == "masked_rows" && !cp.warned:
		cp.fault("the approver is not told that masked values choose the rows", "")
	case cp.warned && !cp.hasMasks(), cp.heldBy == "containment" && !cp.contained:
		cp.fault("it is held for a reason that doesn't apply", "")
	case cp.expects("must run") && (cp.warned || !cp.contained):
		cp.fault("it must run, and is held", "")
	}
}
