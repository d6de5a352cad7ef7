package business

import (
	"context"
	"io"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/bulk"
	"github.com/gatehouse/gatehouse/modules/business/internal/importer"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
)

// Mode says what becomes of the good rows when others fail.
type Mode string

// The modes. The default is AllOrNothing.
const (
	AllOrNothing = Mode(bulk.AllOrNothing)
	Partial      = Mode(bulk.Partial)
)

// An ImportRequest loads a CSV or a workbook (.xlsx) into a model, with every right.
type ImportRequest struct {
	// Operator and FileName are for the audit log.
	Operator, FileName string

	Model string
	CSV   io.Reader

	// Columns gives a header its field, or "" to leave the column out.
	Columns       map[string]string
	IgnoreUnknown bool

	Mode                         Mode
	DryRun                       bool
	MatchOn, DateOrder, Encoding string

	// Progress, if set, is told after each batch how many rows have been read.
	Progress func(rows int)

	// HeaderRow, unless it is 0, names the header. KeepRows are created although
	// they look like duplicates or totals. A spreadsheet numbers both.
	HeaderRow int
	KeepRows  []int

	// Duplicates is warn, skip_identical or skip_similar. With "", only the
	// first rows are checked, and none is skipped.
	Duplicates string

	// FailedRows, if set, gets the header, and the rows to mend, as CSV.
	FailedRows io.Writer

	// OnMatch is skip, the default, or update.
	OnMatch string

	// Sheet names one of a workbook. It may be empty if only one has data.
	Sheet string

	// ColumnOrder has headers of Columns, in the order in which those that fill one field are joined.
	ColumnOrder []string
}

// A Report is the outcome of an Import. Its fields are those of
// [recordapi.Report], which explains them.
type Report struct {
	OK            bool            `json:"ok"`
	Total         int             `json:"total"`
	Created       int             `json:"created"`
	Updated       int             `json:"updated"`
	Skipped       int             `json:"skipped"`
	Failed        int             `json:"failed"`
	Errors        []RowError      `json:"errors"`
	ErrorsOmitted int             `json:"errors_omitted,omitempty"`
	IDs           []string        `json:"ids"`
	Replayed      bool            `json:"replayed"`
	DryRun        bool            `json:"dry_run,omitempty"`
	Notes         []string        `json:"notes,omitempty"`
	Columns       []sheet.Binding `json:"columns,omitempty"`
	Sample        *tool.Table     `json:"sample,omitempty"`

	UpdatedIDs      []string            `json:"updated_ids,omitempty"`
	FailedRows      []int               `json:"failed_rows,omitempty"`
	Warnings        []recordapi.Warning `json:"warnings,omitempty"`
	WarningsOmitted int                 `json:"warnings_omitted,omitempty"`
}

// A RowError is one fault of a row.
type RowError recordapi.RowError

func (e RowError) String() string { return recordapi.RowError(e).String() }

// Import writes the records, all in one step. Rows that fail are in the
// report. With an error, nothing was written.
func (p *Provider) Import(ctx context.Context, req ImportRequest) (Report, error) {
	if err := p.Sweep(ctx); err != nil {
		return Report{}, err
	}
	r, err := importer.New(p.store, p.installed).Import(ctx, importer.Request{
		Operator: req.Operator, FileName: req.FileName, Model: req.Model, CSV: req.CSV,
		Sheet: sheet.Options{
			Columns: req.Columns, IgnoreUnknown: req.IgnoreUnknown, DateOrder: written.DateOrder(req.DateOrder), Encoding: req.Encoding,
			HeaderRow: req.HeaderRow, KeepRows: req.KeepRows, Sheet: req.Sheet, ColumnOrder: req.ColumnOrder,
		},
		Mode: bulk.Mode(req.Mode), DryRun: req.DryRun, MatchOn: req.MatchOn, OnMatch: bulk.OnMatch(req.OnMatch), Progress: req.Progress,
		Duplicates: bulk.Duplicates(req.Duplicates), FailedRows: req.FailedRows,
	})
	if err != nil {
		return Report{}, err
	}
	rowErrors := make([]RowError, len(r.Errors))
	for i, e := range r.Errors {
		rowErrors[i] = RowError(e)
	}
	// Only the tool's report has Replayed, Columns and Sample.
	return Report{
		OK: r.OK, Total: r.Total, Created: r.Created, Updated: r.Updated, Skipped: r.Skipped, Failed: r.Failed,
		Errors: rowErrors, ErrorsOmitted: r.ErrorsOmitted, IDs: r.IDs, DryRun: r.DryRun, Notes: r.Notes,
		UpdatedIDs: r.UpdatedIDs, FailedRows: r.FailedRows, Warnings: r.Warnings, WarningsOmitted: r.WarningsOmitted,
	}, nil
}
