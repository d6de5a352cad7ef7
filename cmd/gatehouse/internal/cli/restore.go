package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore FILE", Short: "Replace the store with a backup, while no server runs", Args: cobra.ExactArgs(1)}
	force := cmd.Flags().Bool("force", false, "replace a store that holds data")
	keyStdin := cmd.Flags().Bool("key-stdin", false, "read the backup's key from stdin, if it is not the present one")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		req := store.RestoreRequest{File: args[0], By: identity.Operator, Force: *force}
		if *keyStdin {
			if req.BackupKey, err = readKey(cmd); err != nil {
				return err
			}
		}
		takenAt, err := store.Restore(cmd.Context(), a.storeConfig(), req)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), `Restored the store as it was at %s. Plans that were open then have ended.
Tokens, passwords and rights are as they were then: revoke again what was revoked since.
`, takenAt.Format(time.RFC3339))
		return nil
	}
	return cmd
}
