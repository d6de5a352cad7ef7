// Package agents lists, for the console's pages, the credentials that act for a
// person: their tokens and connected apps.
package agents

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

// Everyone stands for any owner.
const Everyone = ""

// A List has tokens and connected apps.
type List []identity.Credential

// All includes those that have ended, and sorts by label.
func All(v *page.Visit, ids *identity.Service, owner string) (List, error) {
	tokens, err := ids.Credentials(v.Ctx, identity.AgentToken, owner)
	if err != nil {
		return nil, err
	}
	apps, err := ids.Credentials(v.Ctx, identity.OAuthGrant, owner)
	all := slices.Concat(tokens, apps)
	slices.SortStableFunc(all, func(a, b identity.Credential) int {
		return cmp.Or(strings.Compare(strings.ToLower(a.Label), strings.ToLower(b.Label)), b.CreatedAt.Compare(a.CreatedAt))
	})
	return all, err
}

// Live lists those that have not ended, newest first.
func Live(v *page.Visit, ids *identity.Service, owner string) (List, error) {
	apps, err := LiveOfKind(v, ids, identity.OAuthGrant, owner)
	if err != nil {
		return nil, err
	}
	tokens, err := LiveOfKind(v, ids, identity.AgentToken, owner)
	live := slices.Concat(apps, tokens)
	slices.SortStableFunc(live, func(a, b identity.Credential) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return live, err
}

// LiveOfKind is Live for one kind of credential.
func LiveOfKind(v *page.Visit, ids *identity.Service, kind identity.Kind, owner string) (List, error) {
	_ = v.Authority.SaveUses(v.Ctx) // the list is worth showing without the latest
	all, err := ids.Credentials(v.Ctx, kind, owner)
	slices.Reverse(all)
	return slices.DeleteFunc(all, func(c identity.Credential) bool { return !c.RevokedAt.IsZero() || !v.Store.Now().Before(c.ExpiresAt) }), err
}

// Labels maps each id to its label, or to itself if it has none.
func (l List) Labels() map[string]string {
	labels := map[string]string{}
	for _, c := range l {
		labels[c.ID] = cmp.Or(c.Label, c.ID)
	}
	return labels
}
