package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/gateway/registry"
	"github.com/gatehouse/gatehouse/modules/postgres"
)

// maxToolboxBytes leaves room for the tools of other databases beside those of one manifest.
const maxToolboxBytes = 4 << 20

func moduleInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "init --from-toolbox FILE", Args: cobra.NoArgs,
		Short: "Print a manifest of saved queries for MCP Toolbox's postgres-sql tools, and name what is left out",
	}
	var options postgres.ToolboxOptions
	path := cmd.Flags().String("from-toolbox", "", "MCP Toolbox's file, such as tools.yaml")
	cmd.Flags().StringVar(&options.ID, "id", "toolbox", "the module's id, with which its tools and groups start")
	cmd.Flags().StringVar(&options.Source, "source", "", "the Toolbox source whose tools to convert (default: that of the first postgres-sql tool)")
	cmd.Flags().StringVar(&options.Profile, "profile", "", "the profile that the statements run under (default: the base policy)")
	cmd.Flags().StringVar(&options.Database, "database", "", "the database that they run on, if the policy has several")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *path == "" {
			return usagef("name MCP Toolbox's file, as in --from-toolbox tools.yaml")
		}
		text, err := readToolboxFile(*path)
		if err != nil {
			return err
		}
		manifest, notes, err := postgres.FromToolbox(*path, text, options)
		for _, note := range notes {
			fmt.Fprintln(cmd.ErrOrStderr(), printable(note))
		}
		if err != nil {
			return err
		} else if len(manifest) > registry.MaxManifestBytes {
			return fmt.Errorf("%s: the manifest would pass 256 KiB: split the file, and convert each part with an --id of its own", *path)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), manifest)
		return err
	}
	return cmd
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
