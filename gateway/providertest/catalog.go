package providertest

import (
	"bytes"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/catalog"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// checkCatalog returns an agent with every group, and its view, or nil if there is none.
func (c *checker) checkCatalog(ctx context.Context) (tool.Caller, *catalog.View) {
	if c.Provider.Name() == "" {
		c.report("the provider has no name")
	}
	offered, err := catalog.Ask(ctx, c.Provider)
	if err != nil {
		c.report("Catalog fails: %v", err)
		return tool.Caller{}, nil
	}
	if again, _ := catalog.Ask(ctx, c.Provider); again != offered {
		c.report("Catalog returns another pointer while nothing has changed")
	}
	groups := []string{tool.AdminGroup}
	for _, g := range offered.Groups {
		if module, role, _ := strings.Cut(g.Name, "."); module == "" || role == "" || g.Description == "" {
			c.report("the group %q needs a name of the form module.role, and a description", g.Name)
		}
		groups = append(groups, g.Name)
	}
	for _, t := range offered.Tools {
		if t != nil {
			groups = append(groups, t.Access.Groups...)
		}
	}

	merged := catalog.Of(c.Provider.Name(), offered)
	all := merged.PersonGroups(groups)
	rights := [][]string{all}
	for _, group := range all {
		rights = append(rights, merged.WithIncluded(group))
	}
	for _, held := range rights {
		for _, caller := range []tool.Caller{
			{}, {Credential: "agent"}, {Credential: "agent", ReadOnly: true},
			{Credential: "agent", Compact: true}, {Credential: "agent", Compact: true, ReadOnly: true},
		} {
			caller.User, caller.Groups = user, held
			for _, fault := range merged.View(caller).Faults {
				c.report("%v", fault)
			}
			for _, t := range offered.Tools {
				c.checkTailor(t, caller)
			}
		}
	}
	agent := tool.Caller{User: user, Credential: "agent", Groups: all}
	return agent, merged.View(agent)
}

// checkTailor leaves a nil tool and a panic to the view, which reports them.
func (c *checker) checkTailor(listed *tool.Tool, caller tool.Caller) {
	if listed == nil {
		return
	}
	tailor := func(caller tool.Caller) *tool.Tool {
		if listed.Tailor == nil {
			return listed
		}
		t, _ := contract.Guard(func() (*tool.Tool, error) { return listed.Tailor(caller), nil })
		return t
	}
	twin := caller
	if twin.User = "another"; twin.IsAgent() {
		twin.Credential = "another"
	}
	twin.Groups = slices.Clone(caller.Groups)
	switch t, other := tailor(caller), tailor(twin); {
	case (t == nil) != (other == nil), t != nil && !looksAlike(t, other):
		c.report("%s: Tailor gives callers with the same rights different tools", listed.Name)
	case t == nil:
	case t.Name != listed.Name:
		c.report("%s: Tailor changes the name", listed.Name)
	case len(t.Access.Groups) == 0:
		c.report("%s: it names no group, so nobody may call it", listed.Name)
	}
}

func looksAlike(a, b *tool.Tool) bool {
	return a.Title == b.Title && a.Description == b.Description && bytes.Equal(a.Input, b.Input) &&
		bytes.Equal(a.ListedInput, b.ListedInput) && a.Core == b.Core && a.Egress == b.Egress && reflect.DeepEqual(a.Access, b.Access)
}
