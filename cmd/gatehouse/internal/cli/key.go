package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

func (a *app) keyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rotate", Short: "Put the store under a new instance key, also while serving", Args: cobra.NoArgs}
	keyStdin := cmd.Flags().Bool("key-stdin", false, "read the new key from stdin (GATEHOUSE_NEW_SECRET_KEY; a key file gets a random one)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		newKey := a.NewSecretKey
		if *keyStdin {
			if newKey, err = readKey(cmd); err != nil {
				return err
			}
		}
		s, err := store.OpenExisting(cmd.Context(), a.storeConfig())
		if err != nil {
			return err
		}
		done, err := s.RotateKey(cmd.Context(), newKey, identity.Operator)
		if err := errors.Join(err, s.Close()); err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		if done.KeyFile == "" {
			fmt.Fprintln(out, "Rotated. Set GATEHOUSE_SECRET_KEY to the new key everywhere: running servers go on, but none starts with the old one.")
			fmt.Fprintln(out, "Earlier backups open only with the old key.")
		} else {
			fmt.Fprintf(out, "Rotated. The new key is in %s: keep a copy in another place.\n", done.KeyFile)
			fmt.Fprintf(out, "Earlier backups open only with the old key: move %s to where you keep keys.\n", done.OldKeyFile)
		}
		fmt.Fprintln(out, "Whoever has both the old key and an earlier copy of the store can still read sealed values: see docs/backup.md.")
		return nil
	}
	return commandGroup("key", "Manage the instance key", cmd)
}

func readKey(cmd *cobra.Command) (string, error) {
	text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), 1024))
	key := strings.TrimSpace(string(text))
	if err == nil && key == "" {
		err = errors.New("--key-stdin: stdin holds no key")
	}
	return key, err
}
