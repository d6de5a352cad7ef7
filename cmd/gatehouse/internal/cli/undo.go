package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// rowsShown is how many rows of each table, and how many records, a terminal gets.
const rowsShown = 20

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "undo ID", Short: "Take back a write, by its plan's id or its auditId", Args: cobra.ExactArgs(1)}
	dryRun := cmd.Flags().Bool("dry-run", false, "show what the undo would do, and change nothing")
	applySQLFlags := a.sqlFlags(cmd)
	cmd.RunE = a.withStore(func(in *invocation, args []string) error {
		applySQLFlags()
		base, err := a.serverURL(in.ctx, in.store)
		if err != nil {
			return err
		}
		return a.withTelemetry(in, base, false, func(g *gateway.Gateway) error {
			effect, err := g.Undo(in.ctx, args[0], *dryRun)
			if err != nil {
				return errors.New(printable(err.Error())) // a conflict quotes rows
			}
			printEffect(in.OutOrStdout(), effect)
			if *dryRun {
				fmt.Fprintln(in.OutOrStdout(), "Dry run, so nothing was changed.")
			}
			return nil
		})
	})
	return cmd
}

func printEffect(w io.Writer, effect tool.Effect) {
	line := func(format string, args ...any) { fmt.Fprintln(w, printable(fmt.Sprintf(format, args...))) }
	line("%s", effect.Summary)
	if effect.Warning != "" {
		line("Warning: %s", effect.Warning)
	}
	for _, table := range effect.Tables {
		line("%s: %d inserted, %d updated, %d deleted", table.Table, table.Inserted, table.Updated, table.Deleted)
		if table.Rows == nil {
			continue
		}
		var shown int64
		for row := range table.Rows {
			line("  %s", describeRow(table, row))
			if shown++; shown == rowsShown {
				break
			}
		}
		if more := table.Inserted + table.Updated + table.Deleted - shown; more > 0 {
			line("  and %d more", more)
		}
	}
	for _, change := range effect.Changes[:min(len(effect.Changes), rowsShown)] {
		line("%s %s", change.Verb, change.Record)
		for _, field := range change.Fields {
			line("  %s: %q -> %q", field.Name, field.Before, field.After)
		}
	}
	if more := len(effect.Changes) - rowsShown; more > 0 {
		line("and %d more", more)
	}
}

// describeRow gives all of a row that comes or goes, and of an update its key and changes.
func describeRow(table tool.TableChange, row tool.RowChange) string {
	quote := func(value *string) string {
		if value == nil {
			return "NULL"
		}
		return strconv.Quote(*value)
	}
	verb, values := "update", row.Before
	if row.Before == nil {
		verb, values = "insert", row.After
	} else if row.After == nil {
		verb = "delete"
	}
	var parts []string
	for i, column := range table.Columns {
		if slices.Contains(row.Changed, i) {
			parts = append(parts, column+": "+quote(row.Before[i])+" -> "+quote(row.After[i]))
		} else if verb != "update" || len(table.Key) == 0 || slices.Contains(table.Key, column) {
			parts = append(parts, column+": "+quote(values[i]))
		}
	}
	return verb + " " + strings.Join(parts, ", ")
}
