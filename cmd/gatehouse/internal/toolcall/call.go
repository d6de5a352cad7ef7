package toolcall

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// An Outcome is what became of a call that its tool answered.
type Outcome int

// Denied is a refusal that names its rule. Failed is any other error.
const (
	Ran Outcome = iota
	Held
	Denied
	Failed
)

// An Answer is a tool's.
type Answer struct {
	// JSON is an object, as the gateway sent it.
	JSON    jsontext.Value
	Outcome Outcome

	// Reason says why the call did not run, if the answer does.
	Reason string

	// PlanID and ReviewURL are those of a held call.
	PlanID, ReviewURL string
}

// Call calls a tool with a JSON object.
func (c *Client) Call(ctx context.Context, tool string, arguments jsontext.Value) (Answer, error) {
	var result struct {
		Content jsontext.Value `json:"structuredContent"`
		IsError bool           `json:"isError"`
	}
	if err := c.send(ctx, mcp.MethodToolsCall, params{Name: tool, Arguments: arguments}, &result); err != nil {
		return Answer{}, err
	}
	members := membersOf(result.Content)
	if members == nil {
		return Answer{}, unanswered(errors.New("what came has no structuredContent"))
	}
	answer := Answer{JSON: result.Content}
	switch {
	case result.IsError && members.text("policy_rule") != "":
		answer.Outcome, answer.Reason = Denied, members.text("reason")
	case result.IsError:
		// A SQL tool's error is an object.
		answer.Outcome, answer.Reason = Failed, cmp.Or(members.text("error"), membersOf(members["error"]).text("message"))
	case members.text("status") == "approval_required" && members.text("plan_id") != "":
		answer.Outcome, answer.Reason = Held, members.text("reason")
		answer.PlanID, answer.ReviewURL = members.text("plan_id"), members.text("review_url")
	}
	return answer, nil
}

// members are those of an answer, whose shape is its provider's.
type members map[string]jsontext.Value

// membersOf returns nil for anything but an object.
func membersOf(object jsontext.Value) (m members) {
	if json.Unmarshal(object, &m, lenient) != nil {
		return nil
	}
	return m
}

// text is empty for a member that is missing, or no string.
func (m members) text(name string) (text string) {
	if json.Unmarshal(m[name], &text, lenient) != nil {
		return ""
	}
	return text
}
