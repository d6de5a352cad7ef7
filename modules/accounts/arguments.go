package accounts

import (
	"context"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
)

func groupsOf(call tool.Call) []string {
	items, _ := call.Args["groups"].([]any)
	groups := make([]string, len(items))
	for i, item := range items {
		groups[i], _ = item.(string)
	}
	return groups
}

// factsOf leaves the password out, also where the intent repeats it.
func factsOf(call tool.Call) tool.Facts {
	intent, password := call.Text("intent"), call.Text("password")
	if password != "" {
		intent = strings.ReplaceAll(intent, password, "[password]")
	}
	return tool.Facts{Intent: intent, Attempt: struct {
		ID            string   `json:"id,omitempty"`
		Groups        []string `json:"groups,omitempty"`
		PasswordGiven bool     `json:"password_given,omitempty"`
	}{call.Text("id"), groupsOf(call), password != ""}}
}

// refuseTokens keeps mask tokens out of accounts. Restored, a name would show
// the agent the value; as text, it would not be what the agent meant.
func refuseTokens(ctx context.Context, call tool.Call) error {
	for _, name := range []string{"id", "password"} {
		_, tokens, err := call.Vault.Restore(ctx, call.Text(name))
		if err != nil {
			return err
		}
		if len(tokens) > 0 {
			return &tool.Error{Class: tool.RuleInvalidArguments, Message: "`" + name + "` can't hold a mask token: ask a person for the value"}
		}
	}
	return nil
}
