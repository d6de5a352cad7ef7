package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (a *app) tokenCommand() *cobra.Command {
	return commandGroup("token", "Manage the tokens that agents connect with",
		a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand(), a.tokenClearCommand())
}

// A lifetime is a flag's duration, which may also be in days.
type lifetime time.Duration

const day = 24 * time.Hour

func (l *lifetime) Type() string   { return "duration" }
func (l *lifetime) String() string { return fmt.Sprintf("%gd", time.Duration(*l).Hours()/24) }

func (l *lifetime) Set(text string) error {
	d, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var n int64
		n, err = strconv.ParseInt(days, 10, 16)
		d = time.Duration(n) * day
	}
	if err != nil || d <= 0 {
		return errors.New("write a length of time, such as 90d, 12h or 30m")
	}
	*l = lifetime(d)
	return nil
}

func (a *app) tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "create USER --scopes a,b", Short: "Create a token, and print it once", Args: cobra.ExactArgs(1)}
	req := identity.TokenRequest{Lifetime: 90 * day}
	cmd.Flags().StringSliceVar(&req.Scopes, "scopes", nil, "the groups that the agent may use, as far as its owner holds them")
	cmd.Flags().StringVar(&req.Label, "label", "", "what the token is for")
	cmd.Flags().Var((*lifetime)(&req.Lifetime), "expires", "how long the token lasts")
	cmd.Flags().BoolVar(&req.ReadOnly, "read-only", false, "hide every tool that changes anything")
	cmd.Flags().BoolVar(&req.Compact, "compact", false, "list only a few tools, through which the agent finds and calls the others")
	cobra.CheckErr(cmd.MarkFlagRequired("scopes"))
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		req.User = args[0]
		var token identity.Credential
		var secret string
		err := in.store.Write(in.ctx, func(tx *store.Tx) (err error) {
			token, secret, err = in.identity.CreateToken(in.ctx, tx, identity.Operator, req)
			return err
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(in.ErrOrStderr(), "Created token %s for %s, until %s. It can't be shown again.\n", token.ID, token.User, token.ExpiresAt.Format(time.DateOnly))
		_, err = fmt.Fprintln(in.OutOrStdout(), secret)
		return err
	})
	return cmd
}

func (a *app) tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [USER]", Short: "List the tokens", Args: cobra.MaximumNArgs(1)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		tokens, err := in.identity.Credentials(in.ctx, identity.AgentToken, strings.Join(args, ""))
		if err != nil {
			return err
		}
		header := []string{"ID", "USER", "LABEL", "SCOPES", "STATE", "EXPIRES", "CONTAINED BY", "CREATED", "LAST USED"}
		return printList(in.OutOrStdout(), *asJSON, tokens, header, func(c identity.Credential) []string {
			state := "active"
			switch {
			case !c.RevokedAt.IsZero():
				state = "revoked"
			case !in.store.Now().Before(c.ExpiresAt):
				state = "expired"
			case c.ReadOnly && c.Compact:
				state = "read-only,compact"
			case c.Compact:
				state = "compact"
			case c.ReadOnly:
				state = "read-only"
			}
			const minute = "2006-01-02T15:04Z"
			used := ""
			if !c.LastUsedAt.IsZero() {
				used = c.LastUsedAt.Format(minute)
			}
			return []string{c.ID, c.User, c.Label, strings.Join(c.Scopes, ","), state, c.ExpiresAt.Format(time.DateOnly), containedBy(c), c.CreatedAt.Format(minute), used}
		})
	})
	return cmd
}

func containedBy(c identity.Credential) string {
	if c.SecretTable == "" {
		return c.ContainedBy
	}
	return strings.TrimPrefix(c.UntrustedSource()+", secret table "+c.SecretTable, ", ")
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{Use: "revoke ID", Short: "End a token, from its next call on", Args: cobra.ExactArgs(1), RunE: a.withStore(func(in *invocation, args []string) error {
		return in.change("The token is revoked.", func(tx *store.Tx) error {
			return in.identity.Revoke(in.ctx, tx, identity.Operator, args[0])
		})
	})}
}

func (a *app) tokenClearCommand() *cobra.Command {
	return &cobra.Command{Use: "clear ID", Short: "Let a contained token write on its own again", Args: cobra.ExactArgs(1), RunE: a.withStore(func(in *invocation, args []string) error {
		return in.change("The token is not contained any more. Its plans still wait.", func(tx *store.Tx) error {
			return in.identity.ClearContainment(in.ctx, tx, identity.Operator, args[0])
		})
	})}
}
