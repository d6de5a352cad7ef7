package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/modules/upstream"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/policy"
)

const signInFlag = "sign-in"

func (a *app) moduleCommand() *cobra.Command {
	return commandGroup("module", "Install, upgrade and uninstall modules",
		a.moduleListCommand(), moduleInitCommand(), a.moduleCheckCommand(),
		a.moduleChangeCommand(registry.Install, "Install a module, and the bundled ones that it needs"),
		a.moduleChangeCommand(registry.Upgrade, "Replace an installed module with a newer manifest, or pin an upstream server's tools again"),
		a.moduleChangeCommand(registry.Uninstall, "Remove a module's tools, and keep any records that it has"))
}

// registry is for a command that installs no saved queries.
func (in *invocation) registry() (*registry.Registry, error) {
	return in.registryWith(func(context.Context) (*postgres.Provider, error) {
		return nil, errors.New("this command doesn't check saved queries: use `gatehouse module install`")
	}, nil)
}

// registryWith first gives a new store its default modules. terminal is nil for the console.
func (in *invocation) registryWith(sql func(context.Context) (*postgres.Provider, error), terminal *upstream.Terminal) (*registry.Registry, error) {
	r := registry.New(in.store, map[string]registry.Host{
		postgres.ModuleProvider: postgres.Installer{Provider: sql},
		"business":              business.Installer{},
		upstream.Name:           upstream.Installer{Getenv: os.Getenv, CheckSchema: registry.CheckSchema, Store: in.store, Terminal: terminal},
	})
	return r, r.InstallDefaults(in.ctx, identity.Operator)
}

// moduleSource takes a word with a dot or a slash for a file, as no module id has one.
func moduleSource(arg string) (registry.Source, error) {
	if !strings.ContainsAny(arg, "./") {
		return registry.Source{Name: arg}, nil
	}
	file, err := os.Open(arg)
	if err != nil {
		return registry.Source{}, err
	}
	defer func() { _ = file.Close() }() // it was only read
	text, err := io.ReadAll(io.LimitReader(file, registry.MaxManifestBytes+1))
	if err == nil && len(text) == 0 {
		err = fmt.Errorf("%s:1: the file is empty: a manifest starts with [module]", arg)
	}
	return registry.Source{Name: arg, Text: string(text)}, err
}

func (a *app) moduleListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the installed and the bundled modules", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withStore(func(in *invocation, _ []string) error {
		r, err := in.registry()
		if err != nil {
			return err
		}
		modules, err := r.List(in.ctx)
		if err != nil {
			return err
		}
		return printList(in.OutOrStdout(), *asJSON, modules, []string{"ID", "VERSION", "STATE", "BUNDLED", "DESCRIPTION"}, func(m registry.Module) []string {
			return []string{m.ID, m.Version, string(m.State), m.Bundled, m.Description}
		})
	})
	return cmd
}

func (a *app) moduleCheckCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check NAME|FILE", Short: "Find the faults of a manifest, without installing it", Args: cobra.ExactArgs(1)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withModule(func(in *invocation, r *registry.Registry, source registry.Source) error {
		m, err := r.Check(in.ctx, source)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(in.OutOrStdout(), m)
		}
		fmt.Fprintf(in.OutOrStdout(), "%s %s is valid.\n", m.ID, m.Version)
		return nil
	})
	return cmd
}

func (a *app) moduleChangeCommand(action registry.Action, short string) *cobra.Command {
	cmd := &cobra.Command{Use: string(action) + " NAME|FILE", Short: short, Args: cobra.ExactArgs(1)}
	dryRun := cmd.Flags().Bool("dry-run", false, "show the plan, and change nothing (an upstream module's command is run, to list its tools)")
	if action != registry.Uninstall {
		cmd.Flags().Bool(signInFlag, false, "sign in to an upstream server with auth = \"oauth\", to read its tools")
	}
	asJSON := jsonFlag(cmd)
	applySQLFlags := a.sqlFlags(cmd)
	cmd.RunE = a.withModule(func(in *invocation, r *registry.Registry, source registry.Source) (err error) {
		applySQLFlags()
		if action == registry.Uninstall && source.Text != "" {
			m, err := r.Check(in.ctx, source)
			if err != nil {
				return err
			}
			source = registry.Source{Name: m.ID}
		}
		var plan registry.Plan
		switch {
		case *dryRun:
			plan, err = r.Plan(in.ctx, action, source)
		case action == registry.Install:
			plan, err = r.Install(in.ctx, identity.Operator, source)
		case action == registry.Upgrade:
			plan, err = r.Upgrade(in.ctx, identity.Operator, source)
		default:
			plan, err = r.Uninstall(in.ctx, identity.Operator, source.Name)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(in.OutOrStdout(), plan)
		}
		printModulePlan(in, plan, *dryRun)
		return nil
	})
	return cmd
}

func (a *app) withModule(run func(*invocation, *registry.Registry, registry.Source) error) func(*cobra.Command, []string) error {
	return a.withStore(func(in *invocation, args []string) error {
		source, err := moduleSource(args[0])
		if err != nil {
			return err
		}
		// Only saved queries need the SQL settings, so a fault in those stops no other module.
		var sql *postgres.Provider
		defer func() {
			if sql != nil {
				sql.Close()
			}
		}()
		signIn, _ := in.Flags().GetBool(signInFlag) // not every command has it
		r, err := in.registryWith(func(context.Context) (_ *postgres.Provider, err error) {
			if sql == nil {
				sql, err = a.openSQL(in, false, slog.New(slog.DiscardHandler))
				if err == nil {
					err = a.noteUnusedPolicyFile(in)
				}
			}
			return sql, err
		}, &upstream.Terminal{In: in.InOrStdin(), Out: in.ErrOrStderr(), SignIn: signIn})
		if err != nil {
			return err
		}
		return run(in, r, source)
	})
}

// noteUnusedPolicyFile comes before any refusal, which the file might seem to contradict.
func (a *app) noteUnusedPolicyFile(in *invocation) error {
	stored, err := postgres.PolicyAtStart(in.ctx, in.store, nil, os.Getenv)
	if err != nil || stored == nil || a.PolicyFile == "" {
		return err
	}
	text, err := os.ReadFile(a.PolicyFile)
	if err != nil {
		return err
	}
	file, err := policy.Parse(text, os.Getenv)
	if err == nil && file.Hash != stored.Hash {
		fmt.Fprintf(in.ErrOrStderr(), "%s is not used: the statements are checked against the stored policy, which differs. "+
			"To store a changed file, start the server with it.\n", a.PolicyFile)
	}
	return err
}

func printModulePlan(in *invocation, plan registry.Plan, dryRun bool) {
	for _, change := range plan.Changes {
		fmt.Fprintln(in.OutOrStdout(), printable(change.String()))
		for _, step := range change.Steps {
			sentence, code, _ := strings.Cut(step, "\n")
			fmt.Fprintln(in.OutOrStdout(), " ", printable(sentence))
			for line := range strings.Lines(code) {
				fmt.Fprintln(in.OutOrStdout(), strings.TrimRight(printable("      "+line), " "))
			}
		}
	}
	switch {
	case len(plan.Changes) == 0:
		fmt.Fprintln(in.ErrOrStderr(), "There is nothing to change.")
	case dryRun:
		fmt.Fprintln(in.ErrOrStderr(), "This was a dry run: nothing has changed.")
	default:
		fmt.Fprintln(in.ErrOrStderr(), "Done.")
	}
}
