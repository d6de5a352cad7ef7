package access

import (
	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// CallerOf gives a credential its rights, whether or not it has ended. One that is no
// agent's, such as the zero Credential, has those of its owner.
func CallerOf(c *catalog.Catalog, owner identity.User, credential identity.Credential) tool.Caller {
	caller := tool.Caller{User: owner.Name, Groups: c.PersonGroups(owner.Groups), Attributes: owner.Attributes}
	if credential.Kind.IsAgent() {
		caller.Credential, caller.ReadOnly, caller.Compact = credential.ID, credential.ReadOnly, credential.Compact
		caller.Groups, caller.OwnerLacks = c.AgentGroups(credential.Scopes, owner.Groups)
	}
	return caller
}
