package commands

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/bulk"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
)

// onBulk is for the instructions.
const onBulk = `bulk_create reports each row's errors. "mode" is all_or_nothing by default; partial keeps the good rows. "dry_run" keeps nothing. "match_on" skips a row whose value in that field a record or an earlier row has; with "on_match":"update" it instead sets that record's fields to the row's values that are not empty. A ref takes an id, or a unique key or name. "duplicates" (warn by default for csv) is for rows like a record or an earlier row: identical in every value, or similar in name. "csv" is text with a header of field names, and only it takes these: "columns" gives a header its field, as in {"Company":"name"}, or null to leave it out, and joins columns for one text field; "column_fields" instead gives each column's field in order, or ""; "header_row" counts as a spreadsheet does, and 0 has it found; "ignore_unknown" leaves out columns that name no field; "date_order" says how to read 03/04/2026; "keep_rows" has the sheet_row of rows to create although they look like a duplicate or a total.`

const csvMoney = "Money is in major units (12.50), unless its header ends in _minor."

func (c modelTools) bulkTool() *tool.Tool {
	m := c.model
	s := objectOf(properties{
		// Were the fields spelled out, one bad value would refuse the whole call.
		"rows": {Type: "array", Items: &jsonSchema{Type: "object"}, MaxItems: bulk.MaxRows, Description: fmt.Sprintf(
			"The records, each as %s__create takes it. A ref may also be a unique key or name. The fields are %s.", m.Name, strings.Join(rights.Names(rights.Writable(c.caller, m)), ", "))},
		"csv":            {Type: "string", Description: "Instead of rows: CSV text with a header of field names. " + csvMoney, listed: listing{description: csvMoney}},
		"columns":        {Type: "object", Description: `For csv: gives a header its field, as in {"Company":"name"}. null or "" leaves a column out. Columns for one text field are joined.`},
		"column_fields":  {Type: "array", Items: &jsonSchema{Type: "string"}, Description: `For csv with empty or repeated headers, instead of columns: each column's field in order, or "".`},
		"header_row":     {Type: "integer", Minimum: new(0), Maximum: math.MaxInt32, Description: "For csv: the header's row as a spreadsheet numbers it, or 0 to have it found."},
		"keep_rows":      {Type: "array", Items: &jsonSchema{Type: "integer", Maximum: math.MaxInt32}, MaxItems: bulk.MaxRows, Description: "For csv: the sheet_row of each row to create although it looks like a duplicate or a total."},
		"duplicates":     {Type: "string", Enum: bulk.DuplicateChoices(), Description: "For rows that look like a record or an earlier row: identical in every value, or similar in name. The default for csv is warn."},
		"ignore_unknown": {Type: "boolean", Description: "For csv: leave out the columns that name no field. The report lists each column with its field."},
		"date_order":     {Type: "string", Enum: []string{string(written.DayFirst), string(written.MonthFirst)}, Description: "For csv: how to read 03/04/2026."},
		"mode":           {Type: "string", Enum: []string{string(bulk.AllOrNothing), string(bulk.Partial)}, Description: "With all_or_nothing, the default, one bad row stops all. partial keeps the good rows."},
		"dry_run":        {Type: "boolean", Description: "Do all the work and report, but keep nothing."},
	})
	if fields := bulk.Matchable(c.caller, m); len(fields) > 0 {
		s.Properties["match_on"] = &jsonSchema{Type: "string", Enum: rights.Names(fields), Description: "The field by which a row is known to have a record already."}
		s.Properties["on_match"] = &jsonSchema{Type: "string", Enum: []string{string(bulk.Skip), string(bulk.Update)},
			Description: "With skip, the default, a row that matches a record or an earlier row is left out. update gives the record the row's values that are not empty."}
	}
	// An agent can't make use of a file's bytes.
	if !c.caller.IsAgent() {
		s.Properties["xlsx"] = &jsonSchema{Type: "string", Description: "Instead of csv: a workbook in base64."}
		s.Properties["sheet"] = &jsonSchema{Type: "string", Description: "For xlsx: the sheet's name, if several have data."}
	}
	return s.forWrite(&tool.Tool{
		Title: "Create many " + m.Noun() + " records",
		Description: fmt.Sprintf("Create up to %d records from `csv`, or `rows` as %s__create takes them.%s",
			bulk.MaxRows, m.Name, c.approvalNote(m.CreateApproval)),
		Prepare: c.prepareBulk,
	})
}

// A bulkCall is one use of the tool, with its rows parsed.
type bulkCall struct {
	modelTools
	req     *bulk.Request
	entries []bulk.Entry

	// probes says that some row has rights.Probes.
	probes bool

	// createHold is what new records need. Whether a call that updates makes any is known only as it runs.
	createHold *tool.Hold
}

// An argumentError is a call whose arguments don't go together.
type argumentError struct{ error }

func (c modelTools) prepareBulk(ctx context.Context, call tool.Call) (tool.Step, error) {
	req := &bulk.Request{
		Call: call, Model: c.model,
		Mode: cmp.Or(bulk.Mode(call.Text("mode")), bulk.AllOrNothing), DryRun: call.Args["dry_run"] == true,
		Duplicates: bulk.Duplicates(call.Text("duplicates")), ForPage: !c.caller.IsAgent(),
	}
	entries, err := c.readEntries(ctx, req)
	facts := tool.Facts{Attempt: req.Attempt(len(entries)), Intent: call.Text("intent"), Tables: []string{c.model.Name}}
	if errors.Is(err, bulk.ErrTooManyRows) {
		tooMany := fmt.Sprintf(" has more than %d rows: split it, or have the operator run `gatehouse import`", bulk.MaxRows)
		return invalid(facts, []tool.Problem{{Message: "`" + fileArgument(call) + "`" + tooMany, Plain: "the file" + tooMany}}), nil
	} else if _, conflicting := errors.AsType[argumentError](err); conflicting {
		return invalid(facts, []tool.Problem{{Message: err.Error()}}), nil
	} else if _, unreadable := errors.AsType[*sheet.Error](err); unreadable {
		return invalid(facts, []tool.Problem{{Field: fileArgument(call), Message: "can't be read: " + err.Error()}}), nil
	} else if err != nil {
		return tool.Step{}, err
	}

	bc := &bulkCall{modelTools: c, req: req, entries: entries}
	hasLines := false
	for _, e := range entries {
		hasLines = hasLines || len(e.Input.Lines) > 0
		bc.probes = bc.probes || len(rights.Probes(c.caller, c.model, e.Input)) > 0
	}
	if hasLines {
		facts.Tables = append(facts.Tables, c.model.Lines.Name)
	}
	if c.model.CreateApproval {
		bc.createHold = createHold(c.model)
	} else if hasLines && c.model.Lines.CreateApproval {
		bc.createHold = createHold(c.model.Lines)
	}
	step := writeStep(tool.Step{Facts: facts, Approvers: []string{c.model.WriteGroup}, Preview: bc.previewBulk, Run: bc.runBulk})
	switch {
	case req.DryRun && bc.probes:
		return invalid(facts, []tool.Problem{{Field: "dry_run", Message: "can't be used, as " + probeHold().Reason + ": leave that field out"}}), nil
	case req.DryRun:
		return tool.Step{Facts: facts, Run: bc.dryRun}, nil
	case bc.createHold != nil && req.OnMatch != bulk.Update:
		step.Hold = bc.createHold
	case bc.probes:
		step.Hold = probeHold()
	}
	return step, nil
}

func fileArgument(call tool.Call) string {
	if call.Text("xlsx") != "" {
		return "xlsx"
	}
	return "csv"
}

// readEntries parses the call's `rows`, its `csv` or its `xlsx`.
func (c modelTools) readEntries(ctx context.Context, req *bulk.Request) ([]bulk.Entry, error) {
	if err := req.MatchOn(req.Call.Text("match_on"), bulk.OnMatch(req.Call.Text("on_match"))); err != nil {
		return nil, argumentError{fmt.Errorf("%w (`match_on`)", err)}
	}
	rows, hasRows := req.Call.Args["rows"].([]any)
	text, hasCSV := req.Call.Args["csv"].(string)
	columns, _ := req.Call.Args["columns"].(map[string]any)
	if encoded := req.Call.Text("xlsx"); encoded != "" {
		workbook, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || text != "" || len(rows) > 0 {
			return nil, argumentError{errors.New("`xlsx` must be a file in base64, and takes the place of `rows` and `csv`")}
		}
		text, hasCSV = string(workbook), true
	}
	if hasRows && hasCSV { // an empty one is a client's filler
		hasRows, hasCSV = len(rows) > 0, text != ""
	}
	switch {
	case hasRows == hasCSV:
		return nil, argumentError{errors.New("give either `rows` or `csv`")}
	case hasCSV:
		const cellBytes = 128 // in the reader's lists as they grow, and as a column of a header
		cells := cellBytes * (strings.Count(text, ",") + strings.Count(text, ";") + strings.Count(text, "\t"))
		if err := tool.MemoryOf(ctx).Reserve(ctx, cells); err != nil {
			return nil, err
		}
		return c.readFile(ctx, req, text, columns)
	case len(columns) > 0:
		return nil, argumentError{errors.New("`columns` goes with `csv`: in `rows`, use the names of the fields")}
	}
	entries := make([]bulk.Entry, len(rows))
	for i, row := range rows {
		values := rights.ForCreate(req.Model, row.(map[string]any))
		if req.OnMatch == bulk.Update { // where a required field may be left as it is
			maps.DeleteFunc(values, func(name string, v any) bool { return v == "" && req.Model.Field(name) != nil })
		}
		var err error
		if entries[i], err = req.Parse(ctx, sheet.Row{Values: values}); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (c modelTools) readFile(ctx context.Context, req *bulk.Request, text string, columns map[string]any) ([]bulk.Entry, error) {
	options := sheet.Options{
		Sheet: req.Call.Text("sheet"), Columns: map[string]string{}, DateOrder: written.DateOrder(req.Call.Text("date_order")),
		IgnoreUnknown: req.Call.Args["ignore_unknown"] == true, HeaderRow: rowNumber(req.Call.Args["header_row"]), MaxRows: bulk.MaxRows,
		Advice: sheet.Advice{
			Columns:   "use `columns` to give a header its field, or null to leave its column out",
			DateOrder: "set `date_order` to dmy or mdy",
			HeaderRow: "name the header in `header_row`",
			KeepRows:  "add its `sheet_row` to `keep_rows`",
			LeaveOut:  "leave the column out with null for its header in `columns`",
			Sheet:     "name one in `sheet`",
		},
	}
	kept, _ := req.Call.Args["keep_rows"].([]any)
	for _, row := range kept {
		options.KeepRows = append(options.KeepRows, rowNumber(row))
	}
	fields, _ := req.Call.Args["column_fields"].([]any)
	for _, name := range fields {
		options.ColumnFields = append(options.ColumnFields, name.(string))
	}
	if len(fields) > 0 && len(columns) > 0 {
		return nil, argumentError{errors.New("give either `columns` or `column_fields`")}
	}
	for header, target := range columns {
		name, isText := target.(string)
		if !isText && target != nil {
			return nil, argumentError{errors.New("each value in `columns` must be the name of a field, or null")}
		}
		options.Columns[header] = name
	}
	rows, err := req.Open(ctx, c.store, strings.NewReader(text), options)
	if err != nil {
		return nil, err
	}
	if options.IgnoreUnknown {
		req.Columns = rows.Bindings()
	}
	return req.ReadAll(ctx, rows, bulk.MaxRows)
}

// rowNumber reads what the schema has checked to be an integer, or 0 for nil.
func rowNumber(v any) int {
	text, _ := v.(json.Number)
	n, _ := text.Float64() // as 2.0 is an integer too
	return int(n)
}
