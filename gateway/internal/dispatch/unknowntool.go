package dispatch

import (
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// unknownTool gives a wrapper's call a result, as the tool that was called exists,
// and a client may keep an error of the protocol from its model.
func (c *call) unknownTool() Response {
	resp := Response{Outcome: UnknownTool, WhyMissing: whyToolsAreMissing(c.principal.Caller)}
	if c.wrapper != nil {
		message := "unknown tool: " + clip(c.wrapped) + resp.WhyMissing + ". " + catalog.FindTools + " gives the names of your tools"
		resp.JSON = plainBody{Status: "error", Error: message, AuditID: c.auditID}.encode()
	}
	return resp
}

// whyToolsAreMissing says what keeps tools from a caller although its scopes open
// them, as sentences to append to a message. It is the same for every name, so a
// hidden tool still can't be told from one that doesn't exist.
func whyToolsAreMissing(c tool.Caller) (why string) {
	if c.ReadOnly {
		why += ". If it changes data, the cause is that this credential is read-only: " +
			"its owner must connect the app again, or make a new token, with Read-only off"
	}
	if len(c.OwnerLacks) > 0 {
		why += ". If it needs " + strings.Join(c.OwnerLacks, " or ") + ", the cause is that this credential's owner " + c.User + " does not hold that group"
	}
	if why != "" {
		why += ". Otherwise it does not exist, or this credential was not given its group"
	}
	return why
}
