package cli

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway/connect"
)

func (a *app) connectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "connect CLIENT", Short: "Print the configuration for an MCP client", Args: cobra.ExactArgs(1),
		Long: "Print the configuration for an MCP client: " + strings.Join(connect.Clients(), ", ") + ".",
	}
	stdio := cmd.Flags().Bool("stdio", false, "have the client start gatehouse itself, on this machine")
	base := cmd.Flags().String("url", "", "the gateway's address (default GATEHOUSE_PUBLIC_URL, or where gatehouse serve last listened)")
	applySQLFlags := a.sqlFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		applySQLFlags()
		if *base == "" && !*stdio {
			*base = a.guessServerURL(cmd.Context())
		}
		address := strings.TrimSuffix(strings.TrimRight(*base, "/"), "/mcp")
		options := connect.Options{Stdio: *stdio, URL: address + "/mcp", Env: map[string]string{}}
		hint := connect.Hint(args[0], *stdio)
		if *stdio {
			note, err := a.describeProcess(&options)
			if err != nil {
				return err
			}
			hint += note
		}
		if err := connect.Write(cmd.OutOrStdout(), args[0], options); err != nil {
			return usageError{err}
		}
		fmt.Fprintln(cmd.ErrOrStderr(), hint+a.compactAdvice(cmd.Context()))
		return nil
	}
	return cmd
}

// describeProcess fills in what a client needs to start `gatehouse mcp` from
// any folder. Secrets are left out, and the note names them.
func (a *app) describeProcess(o *connect.Options) (note string, err error) {
	if o.Binary, err = os.Executable(); err != nil {
		return "", err
	}
	var secrets []string
	withoutPassword := func(name, address string) string {
		u, err := url.Parse(address)
		// After `jdbc:`, Parse sees no user, and so no password.
		if err != nil || u.Scheme == "" || strings.Contains(u.Opaque, "@") {
			secrets = append(secrets, name)
			return "postgres://USER@HOST/DATABASE"
		}
		query := u.Query()
		if _, has := u.User.Password(); has || query.Has("password") || query.Has("sslpassword") {
			secrets = append(secrets, "the password in "+name)
			query.Del("password")
			query.Del("sslpassword")
			u.User, u.RawQuery = url.User(u.User.Username()), query.Encode()
		}
		return u.String()
	}

	if file, ok := strings.CutPrefix(a.DB, "sqlite://"); ok {
		if file, err = filepath.Abs(file); err != nil {
			return "", err
		}
		o.DB = "sqlite://" + file
	} else {
		o.DB = withoutPassword("GATEHOUSE_DB", a.DB)
	}
	if a.SQLURL != "" {
		o.Env["GATEHOUSE_SQL_URL"] = withoutPassword("GATEHOUSE_SQL_URL", a.SQLURL)
	}
	if a.PolicyFile != "" {
		file, err := filepath.Abs(a.PolicyFile)
		if err != nil {
			return "", err
		}
		o.Env["GATEHOUSE_POLICY_FILE"] = file
	}
	if a.Tenant != "" {
		o.Env["GATEHOUSE_TENANT_ID"] = a.Tenant
	}
	if a.SecretKey != "" {
		secrets = slices.Insert(secrets, 0, "GATEHOUSE_SECRET_KEY")
	}
	if len(secrets) > 0 {
		note = "\nNot printed, so add it yourself: " + strings.Join(secrets, ", ") + "."
	}
	return note, nil
}
