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
		uses, err := gateway.BudgetUses(in.ctx, in.store, strings.Join(args, ""))
		if err != nil {
			return err
		}
		return printList(in.OutOrStdout(), *asJSON, uses, []string{"USER", "BUDGET", "ROWS", "BYTES", "STATE"}, func(u gateway.BudgetUse) []string {
			state := "open"
			if u.Spent {
				state = "spent"
			}
			return []string{u.User, u.Budget, useOfBound(u.Rows, u.RowsPerDay), useOfBound(u.Bytes, u.BytesPerDay), state}
		})
	})
	return cmd
}

func useOfBound(used, bound int64) string {
	if bound == 0 {
		return strconv.FormatInt(used, 10)
	}
	return fmt.Sprintf("%d of %d", used, bound)
}

func (a *app) budgetResetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reset USER [BUDGET]", Short: "Set a person's use today to zero, in one database or in all", Args: cobra.RangeArgs(1, 2)}
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		if err := gateway.ResetBudget(in.ctx, in.store, args[0], strings.Join(args[1:], "")); err != nil {
			return fmt.Errorf("reset the budget of %s: %w", printable(args[0]), err)
		}
		_, err := fmt.Fprintln(in.ErrOrStderr(), "The budget is reset, from the next call on.")
		return err
	})
	return cmd
}
