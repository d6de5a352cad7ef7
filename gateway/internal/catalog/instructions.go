package catalog

import (
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// A providerText is one provider's instructions.
type providerText struct{ provider, text string }

// opening is the gateway's own part of the instructions.
func opening(caller tool.Caller, v *View) string {
	text := "Gatehouse stands between you and this team's data. Every call is checked and recorded. " +
		"You have only the tools that you may use. A refusal names its cause and the way out: follow it, or tell the person you work for."
	if !v.Writes() {
		text += " You can only read: none of your tools changes data."
	}
	if v.Find(PlanTool) != nil && (v.Writes() || v.hasEgress()) {
		held := "changes"
		if v.hasEgress() {
			held = "calls"
		}
		text += " Some " + held + " wait for a person. The answer then has the status approval_required: give its review_url to the person " +
			"you work for, and call plan__get for the outcome, with `id` set to its plan_id. Don't repeat the call or work around it."
	}
	if !caller.Compact {
		return text
	}
	text += "\n\nOnly a few of your tools are listed. For anything that those don't do, start with find_tools: say what you want to do, " +
		"and get the best tools with their schemas. Run one with call_read"
	if v.Writes() {
		text += ", or with call_write if it changes data"
	}
	return text + "."
}

func joinInstructions(opening string, parts []providerText) string {
	for _, p := range parts {
		opening += "\n\n" + p.text
	}
	return opening
}

func (c *Catalog) instructionsOf(p part, caller tool.Caller) string {
	if p.InstructionsFor == nil {
		return p.Instructions
	}
	text, err := contract.Guard(func() (string, error) { return p.InstructionsFor(caller), nil })
	if err != nil {
		c.log.Error("a provider's instructions are left out", "provider", p.provider, "error", err)
	}
	return text
}
