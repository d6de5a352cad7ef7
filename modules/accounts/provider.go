// Package accounts offers the user_account tools, with which administrators and
// their agents read and change people's accounts. The rules for an account are
// in oauth/identity; this package puts them on the path of a call.
package accounts

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// The members of the tools' schemas. That of the password has no constraint
// whose refusal could repeat it.
const (
	idProperty     = `"id":{"type":"string","minLength":1,"maxLength":128,"description":"The user name."}`
	intentProperty = `"intent":` + tool.IntentSchema
	keyProperty    = `"idempotency_key":{"type":"string","minLength":1,"maxLength":200,` +
		`"description":"A new value repeats on purpose a change that ran in the last ten minutes."}`
	groupsProperty = `"groups":{"type":"array","maxItems":200,"items":{"type":"string","maxLength":200},` +
		`"description":"Every group that the user will hold, such as crm.user. platform.admin makes an administrator."}`
	passwordProperty = `"password":{"type":"string",` +
		`"description":"At least 8 characters, chosen by a person. Best left out: the approver then gets a one-time set-up link to pass on."}`

	changeProperties = idProperty + "," + intentProperty + "," + keyProperty
	needsApproval    = " An administrator must approve it."
)

func schema(required, properties string) json.RawMessage {
	return fmt.Appendf(nil, `{"type":"object","additionalProperties":false,"required":[%s],"properties":{%s}}`, required, properties)
}

// A Provider is safe for concurrent use.
type Provider struct {
	store   *store.Store
	people  *identity.Service
	catalog *tool.Catalog
}

// New returns the tools for the accounts that people keeps in s.
func New(s *store.Store, people *identity.Service) *Provider {
	p := &Provider{store: s, people: people}
	admins := func(kind tool.Kind) tool.Access { return tool.Access{Groups: []string{tool.AdminGroup}, Kind: kind} }
	p.catalog = &tool.Catalog{Tools: []*tool.Tool{{
		Name: "user_account__list", Title: "List user accounts",
		Description: "List everyone's account, by name, with its groups, its attributes and its state: active, disabled or offboarded.",
		Input:       schema(``, intentProperty), Access: admins(tool.Read), Prepare: p.list,
	}, {
		Name: "user_account__get", Title: "Get a user account",
		Description: "Get one account, with its groups, its attributes and its state. Only a person can set attributes.",
		Input:       schema(`"id"`, idProperty+","+intentProperty), Access: admins(tool.Read), Prepare: p.get,
	}, {
		Name: "user_account__add", Title: "Add a user account",
		Description: "Add an account for a person." + needsApproval,
		Input:       schema(`"id","groups"`, changeProperties+","+groupsProperty+","+passwordProperty),
		Access:      admins(tool.Write), Prepare: p.add,
	}, {
		Name: "user_account__set_groups", Title: "Set a user's groups",
		Description: "Replace all of a user's groups. The user's agents lose what the user loses." + needsApproval,
		Input:       schema(`"id","groups"`, changeProperties+","+groupsProperty), Access: admins(tool.Destructive), Prepare: p.setGroups,
	}, {
		Name: "user_account__disable", Title: "Disable a user account",
		Description: "Stop a user and their agents until the account is enabled again." + needsApproval,
		Input:       schema(`"id"`, changeProperties), Access: admins(tool.Write),
		Prepare: p.fixed(change{summary: "Disable the account %s", apply: people.Disable}),
	}, {
		Name: "user_account__enable", Title: "Enable a user account",
		Description: "Let a disabled user and their agents act again. It brings back nothing that offboarding ended." + needsApproval,
		Input:       schema(`"id"`, changeProperties), Access: admins(tool.Write),
		Prepare: p.fixed(change{summary: "Enable the account %s", apply: people.Enable}),
	}, {
		Name: "user_account__offboard", Title: "Offboard a user",
		Description: "End a user's groups, attributes, sign-ins, tokens, connected apps and waiting plans, for good." + needsApproval,
		Input:       schema(`"id"`, changeProperties), Access: admins(tool.Destructive),
		Prepare: p.fixed(change{
			summary: "Offboard %s", apply: people.Offboard,
			warning: "Their password, second factors, sign-ins, tokens, connected apps and waiting plans end for good.",
		}),
	}}}
	return p
}

// Name implements tool.Provider.
func (*Provider) Name() string { return "accounts" }

// Catalog implements tool.Provider.
func (p *Provider) Catalog(context.Context) (*tool.Catalog, error) { return p.catalog, nil }
