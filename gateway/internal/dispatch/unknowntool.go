package dispatch

import (
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

// whyToolsAreMissing says what keeps tools from a caller although its scopes open
// them, as sentences to append to a message. It is the same for every name, so a
// hidden tool still can't be told from one that doesn't exist.
func whyToolsAreMissing(c tool.Caller) (why string) {
	if c.ReadOnly {
		why += ". This credential is read-only, so it has no tool that changes data: for those, " +
			"its owner must connect the app again, or make a new token, with Read-only off"
	}
	if len(c.OwnerLacks) > 0 {
		why += ". This credential was given groups that its owner " + c.User + " does not hold, so it lacks their tools: " + strings.Join(c.OwnerLacks, ", ")
	}
	return why
}
