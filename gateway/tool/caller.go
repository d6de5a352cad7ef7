package tool

import "slices"

// AdminGroup gives a person every group. As the scope of a credential, it
// opens only the tools that name it.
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

	// ReadOnly callers must not change anything.
	ReadOnly bool
}

// IsAgent tells an agent from a person.
func (c Caller) IsAgent() bool { return c.Credential != "" }

// Masked reports whether the caller gets tokens in place of personal data.
func (c Caller) Masked() bool { return c.IsAgent() && !c.Holds(UnmaskedGroup) }

// Holds reports whether the caller has any of the groups.
func (c Caller) Holds(groups ...string) bool {
	return slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(c.Groups, g) })
}
