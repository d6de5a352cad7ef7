package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway"
)

func (a *app) webhookSecretCommand() *cobra.Command {
	return &cobra.Command{Use: "webhook-secret", Short: "Print the secret that signs webhook messages", Args: cobra.NoArgs, RunE: a.withStore(func(in *invocation, _ []string) error {
		_, err := fmt.Fprintln(in.OutOrStdout(), cmp.Or(a.WebhookSecret, gateway.DefaultWebhookSecret(in.store)))
		return err
	})}
}
