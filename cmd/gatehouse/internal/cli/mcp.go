package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "Serve MCP to one agent over stdin and stdout", Args: cobra.NoArgs}
	flag := cmd.Flags().String("token", "", "the agent token; GATEHOUSE_TOKEN keeps it out of process listings")
	applySQLFlags := a.sqlFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		applySQLFlags()
		limitMemory()
		token := cmp.Or(*flag, a.Token)
		if token == "" {
			return errors.New("an agent token is needed: set GATEHOUSE_TOKEN to one from `gatehouse token create`")
		}
		return a.withStore(func(in *invocation, _ []string) error {
			base, err := a.serverURL(in.ctx, in.store)
			if err != nil {
				return err
			}
			return a.withTelemetry(in, base, false, func(g *gateway.Gateway) error {
				return g.ServeStdio(in.ctx, token, in.InOrStdin(), in.OutOrStdout())
			})
		})(cmd, args)
	}
	return cmd
}
