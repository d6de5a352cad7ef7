package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gatehouse/gatehouse/modules/business"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// errorsShown is how many errors, and how many warnings, of an import a terminal gets.
const errorsShown = 50

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "import MODEL FILE", Short: "Create or update records from a CSV or .xlsx file, or from standard input with -", Args: cobra.ExactArgs(2)}
	req := business.ImportRequest{Operator: identity.Operator, Progress: func(rows int) { progress("Read %d rows", rows) }}
	mappings := cmd.Flags().StringArray("map", nil, "give a column its field, as `Header=field`; Header= leaves it out, and columns for one field are joined in this order")
	cmd.Flags().BoolVar(&req.IgnoreUnknown, "ignore-unknown", false, "leave out the columns that name no field")
	cmd.Flags().StringVar((*string)(&req.Mode), "mode", string(business.AllOrNothing), "all_or_nothing, or partial to keep the good rows when others fail")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "do all the work, and keep nothing")
	cmd.Flags().StringVar(&req.MatchOn, "match-on", "", "the `field` by which a row is known to have a record already")
	cmd.Flags().StringVar(&req.OnMatch, "on-match", "", "skip or update, for a row that has a record (default skip)")
	cmd.Flags().StringVar(&req.Sheet, "sheet", "", "the `name` of a workbook's sheet, if several have data")
	cmd.Flags().StringVar(&req.DateOrder, "date-order", "", "dmy or mdy, for dates such as 03/04/2026")
	cmd.Flags().StringVar(&req.Encoding, "encoding", "", "the file's encoding, such as windows-1252 (default UTF-8, or what a BOM says)")
	cmd.Flags().IntVar(&req.HeaderRow, "header-row", 0, "the header's `row`, as a spreadsheet numbers it (default: the row that names the most fields)")
	cmd.Flags().StringVar(&req.Duplicates, "duplicates", "", "warn, skip_identical or skip_similar, for rows that look like a record or an earlier row (default: warn, of the first 1000 rows)")
	cmd.Flags().IntSliceVar(&req.KeepRows, "keep-rows", nil, "create these `rows` although they look like duplicates or totals")
	failedPath := cmd.Flags().String("failed-rows", "", "write the rows with errors to this new `file`, to mend and import")
	asJSON := jsonFlag(cmd)
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		req.Model, req.FileName = args[0], args[1]
		switch {
		case req.Mode != business.AllOrNothing && req.Mode != business.Partial:
			return usagef("--mode must be all_or_nothing or partial")
		case !slices.Contains([]string{"", "dmy", "mdy"}, req.DateOrder):
			return usagef("--date-order must be dmy or mdy")
		case !slices.Contains([]string{"", "warn", "skip_identical", "skip_similar"}, req.Duplicates):
			return usagef("--duplicates must be warn, skip_identical or skip_similar")
		case !slices.Contains([]string{"", "skip", "update"}, req.OnMatch):
			return usagef("--on-match must be skip or update")
		case req.OnMatch == "update" && req.MatchOn == "":
			return usagef("--on-match update needs the field by which a row finds its record, as in --match-on sku")
		case req.HeaderRow < 0:
			return usagef("--header-row counts from 1")
		}
		req.Columns, req.ColumnOrder, err = columnMap(*mappings)
		return err
	}
	cmd.RunE = a.withStore(func(in *invocation, _ []string) error {
		report, err := in.importFile(req, *failedPath)
		progress("")
		if errors.Is(err, store.ErrUncertain) {
			return fmt.Errorf("the file may have been imported, so look at the records before you repeat it: %w", err)
		} else if err != nil {
			return fmt.Errorf("nothing was imported: %w", err)
		}
		if *asJSON {
			err = printJSON(in.OutOrStdout(), report)
		} else {
			printReport(in.OutOrStdout(), report, req.OnMatch == "update")
		}
		switch {
		case report.OK:
			return err
		case req.Mode == business.Partial:
			return errors.Join(err, fmt.Errorf("%d of %d rows failed", report.Failed, report.Total))
		default:
			return errors.Join(err, fmt.Errorf("nothing was imported, as %d of %d rows failed: correct them, or keep the others with --mode partial", report.Failed, report.Total))
		}
	})
	return cmd
}

// columnMap splits at the last equals sign, as a header may hold one.
func columnMap(mappings []string) (columns map[string]string, order []string, err error) {
	columns = map[string]string{}
	for _, mapping := range mappings {
		i := strings.LastIndexByte(mapping, '=')
		if i < 0 {
			return nil, nil, usagef("--map %q: write Header=field, or Header= to leave the column out", mapping)
		}
		if _, repeated := columns[mapping[:i]]; repeated {
			return nil, nil, usagef("--map names the column %q twice", mapping[:i])
		}
		columns[mapping[:i]], order = mapping[i+1:], append(order, mapping[:i])
	}
	return columns, order, nil
}

func (in *invocation) importFile(req business.ImportRequest, failedPath string) (business.Report, error) {
	if req.CSV = in.InOrStdin(); req.FileName != "-" {
		file, err := os.Open(req.FileName)
		if err != nil {
			return business.Report{}, err
		}
		defer func() { _ = file.Close() }() // it is only read
		req.CSV = file
	}
	if _, err := in.registry(); err != nil {
		return business.Report{}, err
	}
	if failedPath == "" {
		return business.New(in.store).Import(in.ctx, req)
	}
	// An existing file may be the input, or rows that are being mended.
	failed, err := os.OpenFile(failedPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return business.Report{}, fmt.Errorf("--failed-rows must name a new file: %w", err)
	}
	req.FailedRows = failed
	report, err := business.New(in.store).Import(in.ctx, req)
	cleanUp := failed.Close()
	if report.Failed == 0 && !errors.Is(err, store.ErrUncertain) {
		cleanUp = os.Remove(failedPath)
	}
	if cleanUp != nil { // which is no reason to say that nothing was imported
		fmt.Fprintln(in.ErrOrStderr(), "The file of failed rows may be incomplete:", cleanUp)
	}
	return report, err
}

func printReport(w io.Writer, r business.Report, updates bool) {
	for _, note := range r.Notes {
		fmt.Fprintln(w, printable(note))
	}
	printFirst(w, "warnings", r.Warnings, r.WarningsOmitted)
	printFirst(w, "errors", r.Errors, r.ErrorsOmitted)
	if r.DryRun {
		fmt.Fprint(w, "Dry run, so nothing was kept. ")
	}
	fmt.Fprintf(w, "Rows: %d. Created: %d. ", r.Total, r.Created)
	if updates {
		fmt.Fprintf(w, "Updated: %d. ", r.Updated)
	}
	fmt.Fprintf(w, "Skipped: %d. Failed: %d.\n", r.Skipped, r.Failed)
}

func printFirst[T fmt.Stringer](w io.Writer, noun string, listed []T, omitted int) {
	shown := listed[:min(len(listed), errorsShown)]
	for _, item := range shown {
		fmt.Fprintln(w, printable(item.String()))
	}
	if more := len(listed) - len(shown) + omitted; more > 0 {
		fmt.Fprintf(w, "There are %d more %s. --json lists the first %d.\n", more, noun, len(listed))
	}
}
