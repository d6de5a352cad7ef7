package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (a *app) userCommand() *cobra.Command {
	return commandGroup("user", "Manage people, their groups and their attributes",
		a.userAddCommand(), a.userListCommand(), a.userSetGroupsCommand(), a.userSetAttributesCommand(), a.userResetCommand(),
		a.userStateCommand("disable", "Stop a user and its tokens, until it is enabled", (*identity.Service).Disable),
		a.userStateCommand("enable", "Let a disabled user act again", (*identity.Service).Enable),
		a.userStateCommand("offboard", "End a user's groups, attributes, password and tokens for good", (*identity.Service).Offboard))
}

// change commits a change, and says so.
func (in *invocation) change(done string, apply func(*store.Tx) error) error {
	if err := in.store.Write(in.ctx, apply); err != nil {
		return err
	}
	fmt.Fprintln(in.ErrOrStderr(), done)
	return nil
}

// changeSignIn is change for one that sets a password. Without a password, it
// prints a link with which the user chooses one.
func (a *app) changeSignIn(in *invocation, user string, password identity.PasswordHash, done string, apply func(*store.Tx) error) error {
	base, err := a.serverURL(in.ctx, in.store)
	if err != nil {
		return err
	}
	var secret string
	err = in.change(done, func(tx *store.Tx) (err error) {
		if err = apply(tx); err == nil && password == "" {
			secret, err = in.identity.CreateSetUpLink(in.ctx, tx, identity.Operator, user)
		}
		return err
	})
	if err == nil && secret != "" {
		fmt.Fprintln(in.ErrOrStderr(), "To choose a password, open this one-time link within a day:")
		fmt.Fprintf(in.OutOrStdout(), "%s/setup?token=%s\n", base, secret)
	}
	return err
}

// passwordFlag adds --password-stdin, and returns the function that reads it.
func passwordFlag(cmd *cobra.Command) func(*invocation) (identity.PasswordHash, error) {
	fromStdin := cmd.Flags().Bool("password-stdin", false, "read the password from standard input")
	return func(in *invocation) (identity.PasswordHash, error) {
		if !*fromStdin {
			return "", nil
		}
		text, err := io.ReadAll(io.LimitReader(in.InOrStdin(), 1<<16))
		if err != nil {
			return "", fmt.Errorf("read the password: %w", err)
		}
		return in.identity.HashPassword(in.ctx, strings.TrimRight(string(text), "\r\n"))
	}
}

func (a *app) userAddCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "add NAME --groups a,b", Short: "Add a user", Args: cobra.ExactArgs(1)}
	groups := cmd.Flags().StringSlice("groups", nil, "the user's groups, such as sql.read; platform.admin includes every group, but chooses no profile")
	readPassword := passwordFlag(cmd)
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		password, err := readPassword(in)
		if err != nil {
			return err
		}
		return a.changeSignIn(in, args[0], password, "Added "+args[0]+".", func(tx *store.Tx) error {
			return in.identity.AddUser(in.ctx, tx, identity.Operator, args[0], *groups, password)
		})
	})
	return cmd
}

func (a *app) userListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the users", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withStore(func(in *invocation, _ []string) error {
		users, err := in.identity.Users(in.ctx)
		if err != nil {
			return err
		}
		return printList(in.OutOrStdout(), *asJSON, users, []string{"NAME", "STATE", "GROUPS", "ATTRIBUTES"}, func(u identity.User) []string {
			return []string{u.Name, string(u.State), strings.Join(u.Groups, ","), formatAttributes(u.Attributes)}
		})
	})
	return cmd
}

func (a *app) userSetGroupsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "set-groups NAME --groups a,b", Short: "Replace a user's groups"}
	groups := cmd.Flags().StringSlice("groups", nil, `all of the user's groups, or "" for none; they may also follow the name`)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || (len(args) > 1) == cmd.Flags().Changed("groups") {
			return usagef("give a name and its groups: set-groups NAME --groups a,b")
		}
		return nil
	}
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		for _, arg := range args[1:] {
			*groups = append(*groups, strings.Split(arg, ",")...)
		}
		return in.change("Set the groups of "+args[0]+".", func(tx *store.Tx) error {
			return in.identity.SetGroups(in.ctx, tx, identity.Operator, args[0], *groups)
		})
	})
	return cmd
}

func (a *app) userResetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reset NAME", Short: "Replace a user's password, and end its second factors and sign-ins", Args: cobra.ExactArgs(1)}
	readPassword := passwordFlag(cmd)
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		password, err := readPassword(in)
		if err != nil {
			return err
		}
		factors, err := in.identity.Factors(in.ctx, args[0])
		if err != nil {
			return err
		}
		done := "Reset the sign-in of " + args[0] + "."
		reset := func(tx *store.Tx) error { return in.identity.Reset(in.ctx, tx, identity.Operator, args[0], password) }
		switch {
		case !factors.External:
			return a.changeSignIn(in, args[0], password, done, reset)
		case password == "":
			return in.change(done+" They sign in through the identity provider, so there is no link.", reset)
		default:
			return in.change(done+" The password keeps working if they are removed at the identity provider.", reset)
		}
	})
	return cmd
}

type stateChange func(s *identity.Service, ctx context.Context, tx *store.Tx, by, name string) error

func (a *app) userStateCommand(name, short string, apply stateChange) *cobra.Command {
	return &cobra.Command{Use: name + " NAME", Short: short, Args: cobra.ExactArgs(1), RunE: a.withStore(func(in *invocation, args []string) error {
		var user identity.User
		err := in.store.Write(in.ctx, func(tx *store.Tx) (err error) {
			if err = apply(in.identity, in.ctx, tx, identity.Operator, args[0]); err == nil {
				user, err = in.identity.User(in.ctx, tx, args[0])
			}
			return err
		})
		if err == nil {
			fmt.Fprintf(in.ErrOrStderr(), "%s is %s.\n", user.Name, user.State)
		}
		return err
	})}
}
