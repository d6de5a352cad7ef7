package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/store"
)

func (a *app) auditCommand() *cobra.Command {
	return commandGroup("audit", "Read and check the audit log", a.auditTailCommand(), a.auditExportCommand(), a.auditVerifyCommand(), a.auditCursorCommand())
}

func printEventJSON(w io.Writer, e *store.Event) error { return json.NewEncoder(w).Encode(e) }

func printEventLine(w io.Writer, e *store.Event) error {
	_, err := fmt.Fprintf(w, "%s %s %-9s %s %s %.300s\n", time.UnixMilli(e.Time).UTC().Format(time.RFC3339), e.ID, e.Type,
		printable(e.User), printable(e.Tool), printable(string(e.Payload)))
	return err
}

// printSince prints the rows after cursor, and returns the last one's id.
func printSince(in *invocation, cursor string, emit func(io.Writer, *store.Event) error) (string, error) {
	out := bufio.NewWriter(in.OutOrStdout())
	for {
		events, err := in.store.EventsSince(in.ctx, cursor, 1000)
		if err != nil || len(events) == 0 {
			return cursor, errors.Join(err, out.Flush())
		}
		for _, e := range events {
			if err := emit(out, e); err != nil {
				return cursor, err
			}
			cursor = e.ID
		}
	}
}

// withLog is withStore, but creates none: an empty log at a mistyped address
// would pass for a sound one.
func (a *app) withLog(run func(in *invocation, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := store.OpenExisting(cmd.Context(), a.storeConfig())
		if err != nil {
			return err
		}
		if err := s.Close(); err != nil {
			return err
		}
		return a.withStore(run)(cmd, args)
	}
}

func (a *app) auditTailCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "tail", Short: "Print the newest rows", Args: cobra.NoArgs}
	count := cmd.Flags().Uint16P("lines", "n", 20, "how many rows")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on printing new rows")
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object a line")
	cmd.RunE = a.withLog(func(in *invocation, _ []string) error {
		emit := printEventLine
		if *asJSON {
			emit = printEventJSON
		}
		// One row more gives the place to follow from, even for -n 0.
		events, err := in.store.LastEvents(in.ctx, int(*count)+1)
		if err != nil {
			return err
		}
		cursor := "0"
		for i, e := range events {
			cursor = e.ID
			if len(events)-i > int(*count) {
				continue
			}
			if err := emit(in.OutOrStdout(), e); err != nil {
				return err
			}
		}
		for *follow {
			select {
			case <-in.ctx.Done():
				return nil
			case <-time.After(250 * time.Millisecond):
			}
			if cursor, err = printSince(in, cursor, emit); err != nil && in.ctx.Err() == nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

func (a *app) auditExportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export", Short: "Print every row, as a JSON object a line", Args: cobra.NoArgs}
	since := cmd.Flags().String("since", "0", "start after the row with this id")
	cmd.Flags().Bool("json", true, "the output is always JSON")
	cmd.RunE = a.withLog(func(in *invocation, _ []string) error {
		cursor, err := store.ParseCursor(*since)
		if err != nil {
			return usagef("--since: %w", err)
		}
		_, err = printSince(in, cursor, printEventJSON)
		return err
	})
	return cmd
}

func (a *app) auditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "verify", Short: "Check that no row was edited or removed", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.withLog(func(in *invocation, _ []string) error {
		rows, err := in.store.VerifyChain(in.ctx, func(done, total int64) { progress("Checked %d of %d rows", done, total) })
		progress("")
		broken, isBroken := errors.AsType[*store.BrokenChainError](err)
		switch {
		case err != nil && !isBroken:
		case *asJSON:
			report := struct {
				OK      bool   `json:"ok"`
				Rows    int64  `json:"rows"`
				Problem string `json:"problem,omitempty"`
			}{OK: !isBroken, Rows: rows}
			if isBroken {
				report.Problem = broken.Problem
			}
			err = errors.Join(err, printJSON(in.OutOrStdout(), report))
		case !isBroken:
			fmt.Fprintf(in.OutOrStdout(), "OK: the audit chain verifies (%d rows).\n", rows)
		}
		return err
	})
	return cmd
}
