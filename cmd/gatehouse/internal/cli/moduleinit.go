package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/modules/postgres"
	"github.com/gatehouse/gatehouse/modules/upstream"
)

// maxToolboxBytes leaves room for the tools of other databases beside those of one manifest.
const maxToolboxBytes = 4 << 20

func moduleInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init URL | -- COMMAND… | --from-toolbox FILE",
		Short: "Print a manifest to review, for an MCP server's tools or for MCP Toolbox's postgres-sql tools",
		Example: `  gatehouse module init https://tracker.example.com/mcp >tracker.toml
  gatehouse module init --env API_KEY -- npx -y tracker-mcp >tracker.toml
  gatehouse module init --from-toolbox tools.yaml >shop.toml`,
		Args: cobra.ArbitraryArgs,
	}
	flags := cmd.Flags()
	id := flags.String("id", "", `the module's id, with which its tools and groups start (default: from the server's name, or "toolbox")`)
	var draft upstream.Draft
	headers := flags.StringArray("header", nil, "for a URL: a header, as in 'Authorization=Bearer ${TRACKER_TOKEN}'")
	env := flags.StringArray("env", nil, "for a command: NAME to pass that variable on, or NAME=VALUE")
	flags.BoolVar(&draft.SignIn, signInFlag, false, "use OAuth, even if the server lists its tools to anyone")
	flags.StringVar(&draft.ClientID, "client-id", "", "for OAuth: a client that you have registered (default: one is registered)")
	flags.StringVar(&draft.ClientSecret, "client-secret", "", "for OAuth: its secret, as '${NAME}'")
	flags.StringVar(&draft.Issuer, "issuer", "", "for OAuth: the authorization server (default: the one that the server names)")
	flags.StringArrayVar(&draft.Scopes, "scope", nil, "for OAuth: a scope to ask for (default: those that the server names)")
	flags.StringArrayVar(&draft.Hosts, "host", nil, "for OAuth: a private host that the server's metadata may name")
	var toolbox postgres.ToolboxOptions
	path := flags.String("from-toolbox", "", "MCP Toolbox's file, such as tools.yaml")
	flags.StringVar(&toolbox.Source, "source", "", "the Toolbox source whose tools to convert (default: that of the first postgres-sql tool)")
	flags.StringVar(&toolbox.Profile, "profile", "", "the profile that Toolbox's statements run under (default: the base policy)")
	flags.StringVar(&toolbox.Database, "database", "", "the database that they run on, if the policy has several")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var manifest string
		var notes []string
		switch isCommand := cmd.ArgsLenAtDash() == 0; {
		case *path != "" && len(args) == 0:
			if err := refuseFlags(cmd, "a server", "header", "env", signInFlag, "client-id", "client-secret", "issuer", "scope", "host"); err != nil {
				return err
			}
			toolbox.ID = cmp.Or(*id, "toolbox")
			manifest, notes, err = convertToolbox(*path, toolbox)
		case len(args) > 0 && isCommand, len(args) == 1 && strings.Contains(args[0], "://"):
			if err := refuseFlags(cmd, "MCP Toolbox's file, without a server", "from-toolbox", "source", "profile", "database"); err != nil {
				return err
			}
			if draft.ID = *id; isCommand {
				draft.Command = args
			} else {
				draft.URL = args[0]
			}
			if draft.Headers, draft.Env, err = readPairs(*headers, *env); err != nil {
				return err
			}
			manifest, notes, err = upstream.Installer{
				Getenv: os.Getenv, CheckSchema: registry.CheckSchema,
				Terminal: &upstream.Terminal{In: cmd.InOrStdin(), Out: cmd.ErrOrStderr(), SignIn: true},
			}.Write(cmd.Context(), draft)
		default:
			return usagef("name a server's URL, as in https://tracker.example.com/mcp; or its command after --; or MCP Toolbox's file, as in --from-toolbox tools.yaml")
		}
		for _, note := range notes {
			fmt.Fprintln(cmd.ErrOrStderr(), printable(note))
		}
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), manifest)
		}
		return err
	}
	return cmd
}

func refuseFlags(cmd *cobra.Command, theirUse string, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return usagef("--%s is for %s", names[i], theirUse)
	}
	return nil
}

// readPairs also takes a header as curl does, with a colon.
func readPairs(headerFlags, envFlags []string) (headers, env map[string]string, err error) {
	headers, env = map[string]string{}, map[string]string{}
	for _, header := range headerFlags {
		i := strings.IndexAny(header, ":=")
		if i < 0 {
			return nil, nil, usagef("--header takes a name and a value, as in 'Authorization=Bearer ${NAME}'")
		}
		headers[strings.TrimSpace(header[:i])] = strings.TrimSpace(header[i+1:])
	}
	for _, variable := range envFlags {
		name, value, hasValue := strings.Cut(variable, "=")
		if env[name] = value; !hasValue {
			env[name] = "${" + name + "}"
		}
	}
	return headers, env, nil
}

func convertToolbox(path string, options postgres.ToolboxOptions) (manifest string, notes []string, err error) {
	text, err := readToolboxFile(path)
	if err != nil {
		return "", nil, err
	}
	manifest, notes, err = postgres.FromToolbox(path, text, options)
	if err == nil && len(manifest) > registry.MaxManifestBytes {
		err = fmt.Errorf("%s: the manifest would pass 256 KiB: split the file, and convert each part with an --id of its own", path)
	}
	return manifest, notes, err
}

func readToolboxFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	text, err := io.ReadAll(io.LimitReader(file, maxToolboxBytes+1))
	if err == nil && len(text) > maxToolboxBytes {
		err = fmt.Errorf("%s has over 4 MiB: split it, and convert each part with an --id of its own", path)
	}
	return text, err
}
