package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/modules/upstream"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// manyTools make a list of about three times the size of a compact one.
const manyTools = 30

// compactAdvice is a line that suggests a compact credential, if the agent's list would
// be long. It is only advice, so a store that can't be read gives none.
func (a *app) compactAdvice(ctx context.Context) string {
	s, err := store.OpenExisting(ctx, a.storeConfig())
	if err != nil {
		return ""
	}
	tools, err := a.countModuleTools(ctx, s)
	if errors.Join(err, s.Close()) != nil || tools < manyTools {
		return ""
	}
	return fmt.Sprintf("\nThe list can have %d tools or more, which take up the agent's context. To have it look them up as it needs them, "+
		"use `gatehouse token create --compact`, or turn on Compact when you allow the app.", tools)
}

// countModuleTools counts for the token in GATEHOUSE_TOKEN, or else for someone with every
// group. It leaves out the few tools of the other providers, which would need their databases.
func (a *app) countModuleTools(ctx context.Context, s *store.Store) (int, error) {
	var token identity.Bearer
	if a.Token != "" {
		var err error
		if token, err = identity.New(s).Authenticate(ctx, identity.DigestOf(a.Token)); err != nil || token.Credential.Compact {
			return 0, err
		}
	}
	if installed, err := store.Modules(ctx, s); err != nil || len(installed) == 0 {
		return expectedModuleTools(token.Credential), err
	}

	servers := upstream.New(s, os.Getenv, a.log)
	defer servers.Close()
	var offered tool.Catalog
	for _, p := range []tool.Provider{business.New(s), servers} {
		c, err := p.Catalog(ctx)
		if err != nil {
			return 0, err
		}
		offered.Tools, offered.Groups = append(offered.Tools, c.Tools...), append(offered.Groups, c.Groups...)
	}
	if a.Token == "" {
		return len(offered.Tools), nil
	}
	caller := gateway.Callers(&offered)(identity.User{Groups: token.OwnerGroups}, token.Credential)
	return len(slices.DeleteFunc(offered.Tools, func(t *tool.Tool) bool {
		return !caller.Holds(t.Access.Groups...) || caller.ReadOnly && t.Access.Kind != tool.Read
	})), nil
}

// expectedModuleTools is for a new store, which gets its default modules at the first start.
// It is a low estimate.
func expectedModuleTools(token identity.Credential) (tools int) {
	perModule := 8
	if token.ReadOnly {
		perModule = 3
	}
	for _, module := range (business.Installer{}).Defaults() {
		if token.ID == "" || slices.ContainsFunc(token.Scopes, func(scope string) bool { return strings.HasPrefix(scope, module+".") }) {
			tools += perModule
		}
	}
	return tools
}
