package gateway

import (
	"github.com/gatehouse/gatehouse/gateway/internal/access"
	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// Callers works out rights as a gateway with this catalog would, whether or not a
// credential has ended. The zero Credential stands for the person.
func Callers(offered *tool.Catalog) func(identity.User, identity.Credential) tool.Caller {
	c := catalog.Of("", offered)
	return func(owner identity.User, credential identity.Credential) tool.Caller {
		return access.CallerOf(c, owner, credential)
	}
}
