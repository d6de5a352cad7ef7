package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/oauth/identity"
)

type listedToken struct {
	identity.Credential

	// Groups are its scopes, and the groups that they include.
	Groups     []string `json:"groups"`
	OwnerLacks []string `json:"owner_lacks,omitempty"`
}

func (a *app) tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [USER]", Short: "List the tokens", Args: cobra.MaximumNArgs(1)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		credentials, err := in.identity.Credentials(in.ctx, identity.AgentToken, strings.Join(args, ""))
		if err != nil {
			return err
		}
		tokens := make([]listedToken, len(credentials))
		for i, c := range credentials {
			tokens[i] = listedToken{Credential: c, Groups: c.Scopes}
		}
		// Whoever has to revoke a token needs its id, whatever else is broken.
		if err := a.spellOutGroups(in, tokens); err != nil {
			a.log.Warn("the groups that each scope includes are not listed", "error", err)
		}
		header := []string{"ID", "USER", "LABEL", "SCOPES", "STATE", "EXPIRES", "CONTAINED BY", "CREATED", "LAST USED", "OWNER LACKS"}
		return printList(in.OutOrStdout(), *asJSON, tokens, header, func(t listedToken) []string {
			return []string{
				t.ID, t.User, t.Label, strings.Join(t.Groups, ","), t.state(in.store.Now()),
				t.ExpiresAt.Format(time.DateOnly), t.ContainedBy, toMinute(t.CreatedAt), toMinute(t.LastUsedAt), strings.Join(t.OwnerLacks, ","),
			}
		})
	})
	return cmd
}

func (a *app) spellOutGroups(in *invocation, tokens []listedToken) error {
	users, err := in.identity.Users(in.ctx)
	if err != nil || len(tokens) == 0 {
		return err
	}
	groupsOf := map[string][]string{}
	for _, u := range users {
		groupsOf[u.Name] = u.Groups
	}
	return a.withProviders(in, "", false, func(cfg gateway.Config) error {
		groups, err := gateway.LoadGroups(in.ctx, cfg.Providers)
		if err != nil {
			return err
		}
		for i, t := range tokens {
			tokens[i].Groups, tokens[i].OwnerLacks = groups.OfAgent(t.Scopes, groupsOf[t.User])
		}
		return nil
	})
}

func (t listedToken) state(now time.Time) string {
	switch {
	case !t.RevokedAt.IsZero():
		return "revoked"
	case !now.Before(t.ExpiresAt):
		return "expired"
	case t.ReadOnly:
		return "read-only"
	default:
		return "active"
	}
}

func toMinute(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format("2006-01-02T15:04Z")
}
