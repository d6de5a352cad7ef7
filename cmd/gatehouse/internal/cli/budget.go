package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway"
)

func (a *app) budgetCommand() *cobra.Command {
	return commandGroup("budget", "See and reset what people's agents have read today", a.budgetListCommand(), a.budgetResetCommand())
}

func (a *app) budgetListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [USER]", Short: "List today's use against its bounds", Args: cobra.MaximumNArgs(1)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		uses, err := in.budgetUses(strings.Join(args, ""))
		if err != nil {
			return err
		}
		return printList(in.OutOrStdout(), *asJSON, uses, []string{"USER", "DATABASE", "ROWS", "BYTES", "STATE"}, func(u gateway.BudgetUse) []string {
			state := "open"
			if u.Spent {
				state = "spent"
			}
			return []string{u.User, u.Budget, useOfBound(u.Rows, u.RowsPerDay), useOfBound(u.Bytes, u.BytesPerDay), state}
		})
	})
	return cmd
}

// budgetUses lists today's use of a user who exists, or of everyone if name is empty.
func (in *invocation) budgetUses(name string) ([]gateway.BudgetUse, error) {
	if name != "" {
		user, err := in.identity.User(in.ctx, in.store, name)
		if err != nil {
			return nil, err
		}
		name = user.Name
	}
	return gateway.BudgetUses(in.ctx, in.store, name)
}

func useOfBound(used, bound int64) string {
	if bound == 0 {
		return strconv.FormatInt(used, 10)
	}
	return fmt.Sprintf("%d of %d", used, bound)
}

func (a *app) budgetResetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reset USER [DATABASE]", Short: "Set a person's use today to zero, in one database or in all", Args: cobra.RangeArgs(1, 2)}
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		user, err := in.identity.User(in.ctx, in.store, args[0])
		if err != nil {
			return err
		}
		if err := gateway.ResetBudget(in.ctx, in.store, user.Name, strings.Join(args[1:], "")); err != nil {
			return fmt.Errorf("reset the budget of %s: %w", user.Name, err)
		}
		_, err = fmt.Fprintln(in.ErrOrStderr(), "The budget is reset, from the next call on.")
		return err
	})
	return cmd
}
