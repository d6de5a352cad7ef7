package business

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
)

func (c command) bulkTool() *tool.Tool {
	m := c.model
	s := objectOf(members{
		// Were the fields spelled out, one bad value would refuse the whole call.
		"rows": {Type: "array", Items: &shape{Type: "object"}, MaxItems: maxBulkRows, Description: fmt.Sprintf(
			"The records, each as %s__create takes it. The fields are %s.", m.Name, strings.Join(rights.Names(rights.Writable(c.caller, m)), ", "))},
		"csv":            {Type: "string", Description: "Instead of rows: CSV text with a header of field names. Money is in major units (12.50), unless its header ends in _minor (1250)."},
		"columns":        {Type: "object", Description: `For csv: gives a header its field, as in {"Company":"name"}. null or "" leaves a column out.`},
		"ignore_unknown": {Type: "boolean", Description: "For csv: leave out the columns that name no field. The report lists each column with its field."},
		"date_order":     {Type: "string", Enum: []string{string(written.DayFirst), string(written.MonthFirst)}, Description: "For csv: how to read 03/04/2026."},
		"mode":           {Type: "string", Enum: []string{string(AllOrNothing), string(Partial)}, Description: "With all_or_nothing, the default, one bad row stops all. partial keeps the good rows."},
		"dry_run":        {Type: "boolean", Description: "Do all the work and report, but keep nothing."},
	})
	if fields := matchable(c.caller, m); len(fields) > 0 {
		s.Properties["match_on"] = &shape{Type: "string", Enum: rights.Names(fields), Description: "Skip a row if a record or an earlier row has its value in this field."}
	}
	return &tool.Tool{
		Title: "Create many " + noun(m) + " records",
		Description: fmt.Sprintf("Create up to %d %s records from `rows` or `csv`, and get a report with each row's errors.%s",
			maxBulkRows, noun(m), c.approvalNote(m.CreateApproval)),
		Input:   s.forWrite(),
		Prepare: c.prepareBulk,
	}
}

// A bulkCall is one use of the tool, with its rows parsed.
type bulkCall struct {
	command
	bulk    *bulk
	entries []entry

	// guesses says that some row has rights.Guesses.
	guesses bool
}

// bulkAttempt is what the audit log keeps of a request. It has no cell.
type bulkAttempt struct {
	Model   string `json:"model"`
	Mode    Mode   `json:"mode"`
	DryRun  bool   `json:"dry_run"`
	MatchOn string `json:"match_on,omitempty"`
	Rows    int    `json:"rows,omitempty"`
}

func (b *bulk) attempt(rows int) bulkAttempt {
	return bulkAttempt{b.model.Name, b.mode, b.dryRun, nameOf(b.match), rows}
}

// A misuse is a call whose arguments don't go together.
type misuse struct{ error }

func (c command) prepareBulk(ctx context.Context, call tool.Call) (tool.Step, error) {
	b := &bulk{
		call: call, model: c.model, match: c.model.Field(call.Text("match_on")),
		mode: cmp.Or(Mode(call.Text("mode")), AllOrNothing), dryRun: call.Args["dry_run"] == true,
	}
	entries, err := b.arguments(ctx)
	if errors.Is(err, errTooManyRows) {
		err = misuse{fmt.Errorf("`csv` has more than %d rows: split it, or have the operator run `gatehouse import`", maxBulkRows)}
	}
	facts := tool.Facts{Attempt: b.attempt(len(entries)), Intent: call.Text("intent"), Tables: []string{c.model.Name}}
	if _, misused := errors.AsType[misuse](err); misused {
		return invalid(facts, []tool.Problem{{Message: err.Error()}}), nil
	} else if _, unreadable := errors.AsType[*sheet.Error](err); unreadable {
		return invalid(facts, []tool.Problem{{Field: "csv", Message: "can't be read: " + err.Error()}}), nil
	} else if err != nil {
		return tool.Step{}, err
	}

	bc := &bulkCall{command: c, bulk: b, entries: entries}
	hasLines := false
	for _, e := range entries {
		hasLines = hasLines || len(e.input.Lines) > 0
		bc.guesses = bc.guesses || len(rights.Guesses(c.caller, c.model, e.input)) > 0
	}
	if hasLines {
		facts.Tables = append(facts.Tables, c.model.Lines.Name)
	}
	step := tool.Step{Facts: facts, Writes: true, InStore: true, Approvers: []string{c.model.WriteGroup}, Preview: bc.preview, Run: bc.run}
	switch {
	case b.dryRun && bc.guesses:
		return invalid(facts, []tool.Problem{{Field: "dry_run", Message: "can't be used, as " + guessHold().Reason + ": leave that field out"}}), nil
	case b.dryRun:
		return tool.Step{Facts: facts, Run: bc.dryRun}, nil
	case c.model.CreateApproval:
		step.Hold = createHold(c.model)
	case hasLines && c.model.Lines.CreateApproval:
		step.Hold = createHold(c.model.Lines)
	case bc.guesses:
		step.Hold = guessHold()
	}
	return step, nil
}

// arguments parses the call's `rows` or its `csv`.
func (b *bulk) arguments(ctx context.Context) ([]entry, error) {
	rows, hasRows := b.call.Args["rows"].([]any)
	text, hasCSV := b.call.Args["csv"].(string)
	columns, _ := b.call.Args["columns"].(map[string]any)
	switch {
	case hasRows == hasCSV:
		return nil, misuse{errors.New("give either `rows` or `csv`")}
	case hasCSV:
		return b.csvArgument(ctx, text, columns)
	case len(columns) > 0:
		return nil, misuse{errors.New("`columns` goes with `csv`: in `rows`, use the names of the fields")}
	}
	entries := make([]entry, len(rows))
	for i, row := range rows {
		var err error
		if entries[i], err = b.parse(ctx, sheet.Row{Values: row.(map[string]any)}); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (b *bulk) csvArgument(ctx context.Context, text string, columns map[string]any) ([]entry, error) {
	options := sheet.Options{
		Fields: rights.Writable(b.call.Caller, b.model), Columns: map[string]string{}, DateOrder: written.DateOrder(b.call.Text("date_order")),
		IgnoreUnknown: b.call.Args["ignore_unknown"] == true,
		Advice: sheet.Advice{
			Columns:   "use `columns` to give a header its field, or null to leave its column out",
			DateOrder: "set `date_order` to dmy or mdy",
		},
	}
	for header, target := range columns {
		name, isText := target.(string)
		if !isText && target != nil {
			return nil, misuse{errors.New("each value in `columns` must be the name of a field, or null")}
		}
		options.Columns[header] = name
	}
	rows, err := sheet.Open(strings.NewReader(text), options)
	if err != nil {
		return nil, err
	}
	b.notes = rows.Notes
	if options.IgnoreUnknown {
		b.columns = rows.Bindings()
	}
	return b.all(ctx, rows)
}
