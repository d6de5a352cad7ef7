package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/doctor"
	"github.com/gatehouse/gatehouse/cmd/gatehouse/internal/settings"
)

// doctorName alone runs with wrong settings, to report them.
const doctorName = "doctor"

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: doctorName, Short: "Check the settings, store, databases and public URL; exit 1 on a failure", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	applySQLFlags := a.sqlFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		applySQLFlags()
		_, wrong := settings.Read(os.Getenv)
		findings := doctor.Run(cmd.Context(), doctor.Installation{Settings: a.Settings, SettingsErr: wrong, Unknown: settings.Unknown(os.Environ()), Getenv: os.Getenv})
		findings = append(findings, a.checkExtensions(cmd.Context())...)
		failed := slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Failure })

		out := cmd.OutOrStdout()
		if *asJSON {
			err := printJSON(out, struct {
				OK       bool             `json:"ok"`
				Findings []doctor.Finding `json:"findings"`
			}{!failed, findings})
			if err != nil {
				return err
			}
		} else {
			for _, f := range findings {
				fmt.Fprintf(out, "%-8s %s: %s\n", f.Status, printable(f.Check), printable(f.Message))
				if f.Remedy != "" {
					fmt.Fprintf(out, "%-8s %s\n", "", f.Remedy)
				}
			}
		}
		if failed {
			return errors.New("a check failed")
		}
		return nil
	}
	return cmd
}
