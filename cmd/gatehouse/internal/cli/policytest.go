package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/policy"
)

func (a *app) policyTestCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "test FILE --sql STATEMENT", Short: "Decide a statement without running it; exit 1 if it is denied", Args: cobra.ExactArgs(1)}
	sql := cmd.Flags().String("sql", "", "the statement, as if from a credential that may write")
	name := cmd.Flags().String("database", "", "which of the policy's databases, if it has several")
	profile := cmd.Flags().String("profile", "", "decide under this profile, and not the base")
	assignments := cmd.Flags().StringArray("attribute", nil, "an attribute of the sender, as NAME=VALUE; repeat it for more")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("sql") {
			return usagef("give the statement with --sql")
		}
		attributes, err := parseAttributes(*assignments)
		if err != nil {
			return err
		}
		file, err := a.readPolicy(cmd, args[0])
		if err != nil {
			return err
		}
		d, err := file.Find(*name, *profile)
		if err != nil {
			return usagef("--database, --profile: %w", err)
		}
		catalog, err := catalogOf(cmd, d, false)
		if err != nil {
			return err
		}
		verdict := d.Policy.Decide(catalog, policy.Request{SQL: *sql, MayWrite: true, Tenant: a.Tenant})
		if len(attributes) > 0 {
			verdict = verdict.WithAttributes(attributes)
		}
		shown := postgres.Show(verdict)
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), struct {
				postgres.ShownVerdict
				Profile     string `json:"profile,omitempty"`
				Hash        string `json:"policy_hash"`
				UsedCatalog bool   `json:"used_catalog"`
			}{shown, *profile, file.Hash, catalog != nil})
		} else {
			printVerdict(cmd.OutOrStdout(), shown)
		}
		if err == nil && !verdict.Allowed {
			return fmt.Errorf("denied by the rule %s", verdict.Rule)
		}
		return err
	}
	return cmd
}

func printVerdict(w io.Writer, v postgres.ShownVerdict) {
	fmt.Fprintf(w, "%s (%s)\n%s\n", v.Decision, printable(v.MatchedRule), printable(v.Reason))
	if len(v.Attributes) > 0 {
		fmt.Fprintf(w, "Its sender needs these attributes: %s.\n", strings.Join(v.Attributes, ", "))
	}
}
