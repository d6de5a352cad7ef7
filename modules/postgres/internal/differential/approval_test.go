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
func (tr *trial) approve(plan string) answer {
	tr.heldBy = tr.lastLogged("DECIDED").Payload.Rule

	shown := tr.server.asOwner(http.MethodGet, "/api/plans/"+plan)
	tr.forbid(tr.hidden, "the preview", shown.Body.String())
	var preview struct {
		Effect *struct {
			RowCount *int `json:"row_count"`
			Warning  string
		}
	}
	if json.Unmarshal(shown.Body.Bytes(), &preview) != nil || preview.Effect == nil {
		tr.fault("the plan has no effect to show", "%.900s", shown.Body)
	} else {
		tr.previewed, tr.warned = preview.Effect.RowCount, strings.Contains(preview.Effect.Warning, "masked")
	}
	tr.checkHold()

	// The plan's result must set off containment by itself.
	tr.server.setContained(false)
	decided := tr.server.asOwner(http.MethodPost, "/api/approve/"+plan)
	tr.forbid(tr.hidden, "the answer to the approver", decided.Body.String())

	var fetched struct {
		Value struct {
			Status, Reason string
			Result         answer
		}
	}
	body := tr.server.callTool("plan__get", map[string]any{"id": plan}, &fetched)
	tr.checkReceived("the answer of plan__get", body)
	if fetched.Value.Status == "waiting" {
		// Only so many plans may wait.
		tr.server.asOwner(http.MethodPost, "/api/reject/"+plan)
	}
	a := fetched.Value.Result
	if m := sqlState.FindStringSubmatch(fetched.Value.Reason); m != nil && fetched.Value.Status == "failed" {
		a.Allowed, a.Error = new(true), &failure{SQLState: m[1], Message: fetched.Value.Reason}
	}
	a.body = decided.Body.String() + body
	return a
}

// checkHold goes by the approver's warning too, as containment is logged in
// place of any other rule.
func (tr *trial) checkHold() {
	tr.countRule("held", tr.heldBy, "")
	switch {
	case tr.heldBy == "masked_rows" && !tr.warned:
		tr.fault("the approver is not told that masked values choose the rows", "")
	case tr.warned && !tr.hasMasks(), tr.heldBy == "containment" && !tr.contained:
		tr.fault("it is held for a reason that doesn't apply", "")
	case tr.expects("must run") && (tr.warned || !tr.contained):
		tr.fault("it must run, and is held", "")
	}
}
