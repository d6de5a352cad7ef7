package dryrun

import (
	"strings"

	"github.com/gatehouse/gatehouse/policy"
)

// ShownVerdict is a verdict as an operator sees it, in a dry run or a terminal.
type ShownVerdict struct {
	// Decision is allow, hold or deny.
	Decision    string   `json:"decision"`
	Reason      string   `json:"reason"`
	MatchedRule string   `json:"matched_rule"`
	Tables      []string `json:"tables"`
	Action      string   `json:"action"`

	// Attributes are those that its sender needs.
	Attributes []string `json:"needs_attributes,omitempty"`
}

// Show words a verdict for an operator.
func Show(v policy.Verdict) ShownVerdict {
	shown := ShownVerdict{
		Decision: "deny", Reason: v.Reason, MatchedRule: v.MatchedRule,
		Tables: append([]string{}, v.Tables...), Action: strings.ToLower(v.StatementType), Attributes: v.Attributes,
	}
	if v.Hold != "" {
		shown.Decision = "hold"
	} else if v.Allowed {
		shown.Decision = "allow"
	}
	return shown
}
