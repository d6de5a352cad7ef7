// Package cli is the command line: a file for each command, and providers.go for
// the list of built-in providers.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/settings"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// An app is what the commands share.
type app struct {
	settings.Settings
	version    string
	extensions []Extension
	log        *slog.Logger
	telemetry  telemetry
}

// A usageError is a command line that can't be understood.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An exitError ends the process with a code of its command's own.
type exitError struct {
	code int
	error
}

// Main runs the process's command line. It returns 0 for success, 1 for a
// refusal or failure, 2 for wrong usage, or the code of an exitError.
func Main(version string, extensions []Extension) int {
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
	}
	a := &app{version: version, extensions: extensions, log: slog.New(slog.NewTextHandler(os.Stderr, nil))}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal kills the process

	var db string
	parsed := false
	root := commandGroup("gatehouse", "A gateway between a team's AI agents and its data",
		a.serveCommand(), a.mcpCommand(), a.callCommand(), a.userCommand(), a.tokenCommand(), a.webhookSecretCommand(), a.connectCommand(), a.auditCommand(), a.importCommand(), a.moduleCommand(), a.policyCommand(),
		a.budgetCommand(), a.undoCommand(), a.backupCommand(), a.restoreCommand(), a.keyCommand(), a.doctorCommand(), a.versionCommand())
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().StringVar(&db, "db", "", "the store: sqlite://FILE or postgres://… (GATEHOUSE_DB; default sqlite://gatehouse.db)")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		// cobra itself checks these only after this hook.
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		parsed = true
		a.Settings, err = settings.Read(os.Getenv)
		a.DB = cmp.Or(db, a.DB)
		if cmd.Name() == doctorName {
			return nil
		}
		for _, name := range settings.Unknown(os.Environ()) {
			a.log.Warn("this is no setting, and is ignored: check its spelling", "name", name)
		}
		return err
	}

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "gatehouse:", err)
	if _, wrong := errors.AsType[usageError](err); wrong || !parsed {
		fmt.Fprintf(os.Stderr, "Run `%s --help` for usage.\n", cmd.CommandPath())
		return 2
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return 1
}

// commandGroup makes a command that only holds others.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		cmd.SetOut(cmd.ErrOrStderr())
		return errors.Join(cmd.Help(), usagef("name one of these commands"))
	}}
	cmd.AddCommand(commands...)
	return cmd
}

// An invocation is one run of a command, with the store open.
type invocation struct {
	*cobra.Command
	ctx      context.Context
	store    *store.Store
	identity *identity.Service
}

// withStore makes a cobra RunE that opens the store, and closes it afterwards.
func (a *app) withStore(run func(in *invocation, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := store.Open(cmd.Context(), a.storeConfig())
		if err != nil {
			return err
		}
		return errors.Join(run(&invocation{Command: cmd, ctx: cmd.Context(), store: s, identity: identity.New(s)}, args), s.Close())
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, Run: func(cmd *cobra.Command, _ []string) {
		fmt.Fprintln(cmd.OutOrStdout(), "gatehouse", a.version)
	}}
}
