package tool

import (
	"slices"
	"strings"
)

// AdminGroup gives a person every group that is not ByName. As the scope of a
// credential, it opens only the tools that name it.
const AdminGroup = "platform.admin"

// UnmaskedGroup lets an agent read personal data in clear.
const UnmaskedGroup = "privacy.unmasked"

// A Caller is who makes a call, with the rights that it has at this moment.
type Caller struct {
	// User is the person, or the owner of the credential.
	User string

	// Credential is the id of an agent's credential, and empty for a person.
	Credential string

	// Groups is sorted and complete: included groups are spelled out, and an
	// agent has only those that both its scopes and its owner allow.
	Groups []string

	// OwnerLacks has the groups that an agent's scopes allow and its owner
	// doesn't. It explains a refusal, and is no right: Tailor must not read it.
	OwnerLacks []string

	// Attributes are the person's, and so the owner's for an agent. Nobody may modify
	// them, and Tailor must not read them.
	Attributes map[string]string

	// ReadOnly callers must not change anything.
	ReadOnly bool

	// Compact callers are listed only the Core tools, and find and call the others
	// through those. It is no right. A tool may take a terser shape for them.
	Compact bool
}

// IsAgent tells an agent from a person.
func (c Caller) IsAgent() bool { return c.Credential != "" }

// Masked reports whether the caller gets tokens in place of personal data.
func (c Caller) Masked() bool { return c.IsAgent() && !c.Holds(UnmaskedGroup) }

// Holds reports whether the caller has any of the groups.
func (c Caller) Holds(groups ...string) bool {
	return slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(c.Groups, g) })
}

// Needs words a refusal to a caller that holds none of the groups, any of which
// would do: "needs the group crm.user". For an agent, it adds whether its scopes
// or its owner fall short, as the way out differs.
func (c Caller) Needs(groups ...string) string {
	needs := "needs the group " + strings.Join(groups, " or ")
	given := slices.IndexFunc(groups, func(g string) bool { return slices.Contains(c.OwnerLacks, g) })
	switch {
	case given >= 0:
		return "needs the group " + groups[given] + ", which this credential was given, but its owner " + c.User + " does not hold"
	case c.IsAgent():
		return needs + ", which this credential was not given"
	default:
		return needs
	}
}
