package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/policy"
)

func (a *app) policyDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "diff NEXT", Short: "Show what a policy would change for recent statements, and which columns it opens; runs nothing", Args: cobra.ExactArgs(1),
	}
	window := lifetime(7 * day)
	cmd.Flags().Var(&window, "since", "replay the statements of this last stretch of time, such as 30d or 12h")
	limit := cmd.Flags().Int("limit", 10000, "replay at most this many statements, the newest")
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withLog(func(in *invocation, args []string) (err error) {
		if *limit < 1 {
			return usagef("--limit must be at least 1")
		}
		request := postgres.DiffRequest{Tenant: a.Tenant, Since: in.store.Now().Add(-time.Duration(window)), Limit: *limit}
		if request.Next, err = a.readPolicy(cmd, args[0]); err != nil {
			return err
		}
		if request.InForce, err = a.policyInForce(in); err != nil {
			return err
		}
		if sqlURLFlag(cmd) != "" && max(len(request.Next.Databases), len(request.InForce.Databases)) > 1 {
			return usagef("a policy has several databases, each with its own url: leave out --sql-url")
		}
		if request.Senders, err = in.senders(); err != nil {
			return err
		}
		report, err := postgres.DiffPolicies(in.ctx, in.store, request)
		if err != nil {
			return err
		}
		for _, cause := range report.TextOnly {
			if sqlURLFlag(cmd) != "" {
				return fmt.Errorf("read the catalog of the %s", printable(cause))
			}
			warnTextOnly(cmd, cause)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), report)
		}
		printDiff(cmd.OutOrStdout(), report)
		return nil
	})
	return cmd
}

// policyInForce prefers the stored policy to the file of the settings, which may be the one that is being edited.
func (a *app) policyInForce(in *invocation) (*policy.File, error) {
	file, err := postgres.PolicyAtStart(in.ctx, in.store, nil, os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("the policy in force: %w", err)
	} else if file == nil && a.PolicyFile != "" {
		return a.readPolicy(in.Command, a.PolicyFile)
	}
	return a.withURLs(in.Command, cmp.Or(file, policy.Default())), nil
}

// senders reads every person and agent. No other provider's group can include a SQL group.
func (in *invocation) senders() (func(*tool.Catalog) []postgres.DiffSender, error) {
	agents := map[string][]identity.Credential{}
	for _, kind := range []identity.Kind{identity.AgentToken, identity.OAuthGrant} {
		credentials, err := in.identity.Credentials(in.ctx, kind, "")
		if err != nil {
			return nil, err
		}
		for _, c := range credentials {
			agents[c.User] = append(agents[c.User], c)
		}
	}
	users, err := in.identity.Users(in.ctx)
	now := in.store.Now()
	return func(sql *tool.Catalog) (senders []postgres.DiffSender) {
		callerOf := gateway.Callers(sql)
		for _, u := range users {
			inactive := u.State != identity.Active
			senders = append(senders, postgres.DiffSender{Caller: callerOf(u, identity.Credential{}), Ended: inactive})
			for _, c := range agents[u.Name] {
				ended := inactive || !c.RevokedAt.IsZero() || !now.Before(c.ExpiresAt)
				senders = append(senders, postgres.DiffSender{Caller: callerOf(u, c), Label: c.Label, Ended: ended})
			}
		}
		return senders
	}, err
}
