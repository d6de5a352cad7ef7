package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (a *app) storeConfig() store.Config { return store.Config{URL: a.DB, SecretKey: a.SecretKey} }

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Write an encrypted snapshot of the store, also while serving", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" || args[0] == "" {
				return usagef("name a file: a backup is not written to stdout")
			}
			s, err := store.OpenExisting(cmd.Context(), a.storeConfig())
			if err != nil {
				return err
			}
			if err := errors.Join(s.Backup(cmd.Context(), args[0], identity.Operator), s.Close()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. It opens only with the instance key: keep a copy of that in another place.\n", args[0])
			return nil
		},
	}
}
