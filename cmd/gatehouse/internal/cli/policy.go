package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/policy"
)

func (a *app) policyCommand() *cobra.Command {
	cmd := commandGroup("policy", "Write, check and try a SQL policy file", a.policyInitCommand(), a.policyValidateCommand(), a.policyTestCommand(), a.policyDiffCommand())
	cmd.PersistentFlags().String("sql-url", "", "the Postgres database whose catalog to read (GATEHOUSE_SQL_URL)")
	return cmd
}

func sqlURLFlag(cmd *cobra.Command) string { return cmd.Flag("sql-url").Value.String() }

func (a *app) policyInitCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "init", Short: "Print a first policy for a database, with masks for what looks personal or secret", Args: cobra.NoArgs}
	sample := cmd.Flags().Bool("sample", false, "also look at up to 200 values of each text or JSON column; none is stored or printed")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		url := cmp.Or(sqlURLFlag(cmd), a.SQLURL)
		if url == "" {
			return usagef("name the database with --sql-url or GATEHOUSE_SQL_URL")
		}
		propose := postgres.Propose
		if *sample {
			propose = postgres.ProposeWithSample
		}
		text, err := propose(cmd.Context(), url)
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), text)
		}
		return err
	}
	return cmd
}

func (a *app) readPolicy(cmd *cobra.Command, path string) (*policy.File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := policy.Parse(text, os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("policy file %s:\n%w", path, err)
	}
	return a.withURLs(cmd, file), nil
}

// withURLs gives each database the URL that the command is to use, if it has one.
func (a *app) withURLs(cmd *cobra.Command, file *policy.File) *policy.File {
	for i, d := range file.Databases {
		file.Databases[i].URL = cmp.Or(sqlURLFlag(cmd), d.URL, a.SQLURL)
	}
	return file
}

// catalogOf returns nil if the text alone must do. A database that can't be
// reached is an error only under strict, or if the command line names it.
func catalogOf(cmd *cobra.Command, d policy.Database, strict bool) (*policy.Catalog, error) {
	cause := errors.New("no database is named in --sql-url or GATEHOUSE_SQL_URL")
	if d.URL != "" {
		catalog, err := postgres.ReadCatalogFor(d.URL, d.Policy)
		if err == nil || sqlURLFlag(cmd) != "" {
			return catalog, err
		}
		cause = fmt.Errorf("database %s: %w", d.Name, err)
		if strict {
			return nil, cause
		}
	}
	warnTextOnly(cmd, cause.Error())
	return nil, nil
}

func warnTextOnly(cmd *cobra.Command, cause string) {
	fmt.Fprintf(cmd.ErrOrStderr(), "Going by the text alone, blind to views, partitions and columns: %s\n", printable(cause))
}

func (a *app) policyValidateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "validate FILE", Short: "Find the faults and the risky settings of a policy", Args: cobra.ExactArgs(1)}
	strict := cmd.Flags().Bool("strict", false, "exit 1 on a warning, or if a database that is named doesn't answer")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := a.readPolicy(cmd, args[0])
		if err != nil {
			return err
		}
		if len(file.Databases) > 1 && sqlURLFlag(cmd) != "" {
			return usagef("the policy has several databases, each with its own url: leave out --sql-url")
		}
		warnings := []string{}
		for _, d := range file.Databases {
			found, err := a.policyWarnings(cmd, d, *strict)
			if err != nil {
				return err
			}
			for _, warning := range found {
				if d.Name != policy.DefaultDatabase {
					warning = "database " + d.Name + ": " + warning
				}
				warnings = append(warnings, warning)
			}
		}
		var failure error
		if *strict && len(warnings) > 0 {
			failure = fmt.Errorf("policy file %s has warnings, which --strict doesn't allow", args[0])
		}
		if *asJSON {
			return errors.Join(failure, printJSON(cmd.OutOrStdout(), struct {
				Hash     string   `json:"policy_hash"`
				Warnings []string `json:"warnings"`
			}{file.Hash, warnings}))
		}
		for _, warning := range warnings {
			fmt.Fprintln(cmd.OutOrStdout(), "warning:", printable(warning))
		}
		if failure == nil {
			fmt.Fprintln(cmd.OutOrStdout(), args[0], "is valid.")
		}
		return failure
	}
	return cmd
}

// policyWarnings has those of the base, and then those that only a profile has.
func (a *app) policyWarnings(cmd *cobra.Command, d policy.Database, strict bool) ([]string, error) {
	catalog, err := catalogOf(cmd, d, strict)
	if err != nil {
		return nil, err
	}
	warnings, err := a.ownWarnings(cmd, d, catalog)
	if err != nil {
		return nil, err
	}
	for _, d.Policy = range d.Policy.Profiles() {
		// Its role and its search path may be its own.
		if catalog != nil {
			if catalog, err = postgres.ReadCatalogFor(d.URL, d.Policy); err != nil {
				return nil, fmt.Errorf("profile %s: %w", d.Policy.Profile(), err)
			}
		}
		found, err := a.ownWarnings(cmd, d, catalog)
		if err != nil {
			return nil, err
		}
		for _, warning := range found {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, "profile "+d.Policy.Profile()+": "+warning)
			}
		}
	}
	return warnings, nil
}

func (a *app) ownWarnings(cmd *cobra.Command, d policy.Database, catalog *policy.Catalog) ([]string, error) {
	warnings := d.Policy.Risks(catalog)
	if d.Policy.ScopesTenant() && a.Tenant == "" {
		warnings = append(warnings, "`tenant_scope` is on and GATEHOUSE_TENANT_ID is not set here; without it, every scoped table is denied")
	}
	if catalog == nil {
		return warnings, nil
	}
	checked := d.Policy.Check(catalog)
	if role := d.Policy.Role(); role != "" {
		if ok, err := postgres.MayTakeRole(cmd.Context(), d.URL, role); err != nil {
			return nil, err
		} else if !ok {
			warnings = append(warnings, "`role` names `"+role+"`, which doesn't exist or is not granted to the user in the URL; every statement will fail")
			return append(warnings, checked...), nil
		}
	}
	return slices.Concat(warnings, checked, postgres.CheckRowRules(cmd.Context(), d.URL, d.Policy)), nil
}
