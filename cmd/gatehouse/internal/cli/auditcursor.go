package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/auditexport"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// afterEveryRow is above each id.
const afterEveryRow = "ZZZZZZZZZZZZZZZZZZZZZZZZZZ"

func (a *app) auditCursorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cursor", Short: "Show or move how far the log has been sent as OTLP logs", Args: cobra.NoArgs}
	set := cmd.Flags().String("set", "", "go on after the row with this id; 0 is the start, and now the newest row")
	drop := cmd.Flags().Bool("drop", false, "end the export, so that rows can be deleted without being sent")
	asJSON := jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("drop", "set")
	cmd.MarkFlagsMutuallyExclusive("drop", "json")
	cmd.RunE = a.withLog(func(in *invocation, _ []string) error {
		if *drop {
			if err := auditexport.DropCursor(in.ctx, in.store, identity.Operator); err != nil {
				return err
			}
			fmt.Fprintln(in.OutOrStdout(), "Dropped the cursor. A server that still has a collector for logs starts again with the oldest row.")
			return nil
		}
		if in.Flags().Changed("set") {
			if err := moveAuditCursor(in, *set); err != nil {
				return err
			}
		}
		return printAuditCursor(in, *asJSON)
	})
	return cmd
}

func moveAuditCursor(in *invocation, to string) error {
	if to == "now" {
		to = afterEveryRow
	}
	id, err := store.ParseCursor(to)
	if err != nil {
		return usagef("--set: %w, or now", err)
	}
	return auditexport.MoveCursor(in.ctx, in.store, id, identity.Operator)
}

func printAuditCursor(in *invocation, asJSON bool) error {
	position, err := auditexport.PositionOf(in.ctx, in.store)
	switch out := in.OutOrStdout(); {
	case err != nil:
		return err
	case asJSON:
		return printJSON(out, position)
	case position.Waiting == 0:
		fmt.Fprintf(out, "Sent through: %s\nRows waiting: 0\n", position.SentThrough)
	default:
		fmt.Fprintf(out, "Sent through: %s\nRows waiting: %d, since %s\n", position.SentThrough, position.Waiting, position.OldestWaiting.Format(time.RFC3339))
	}
	return nil
}
