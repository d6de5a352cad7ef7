package records

import (
	"context"
	"encoding/csv"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/gatehouse/gatehouse/gateway/internal/dispatch"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// An Upload is a CSV file, and how to read it.
type Upload struct {
	CSV, DateOrder, MatchOn string

	// Partial keeps the good rows when others fail.
	Partial bool

	// Columns override the fields that headers name. Import fills them in.
	Columns []Binding
}

// A Binding gives a column its field. Without one, the column is left out.
type Binding = recordapi.Binding

// A Report is that of bulk_create.
type Report = recordapi.Report

// Preview does the work of an import, and keeps nothing. It counts the good
// rows as created whatever the mode.
func (cl *Client) Preview(ctx context.Context, m *Model, u *Upload) (*Report, error) {
	return cl.bulk(ctx, m, u, arguments{"dry_run": true, "mode": "partial"})
}

// Import creates the records. A repeat with the same key changes nothing.
func (cl *Client) Import(ctx context.Context, m *Model, u *Upload, key string) (*Report, error) {
	args := withKey(arguments{}, key)
	if u.Partial {
		args["mode"] = "partial"
	}
	return cl.bulk(ctx, m, u, args)
}

func (cl *Client) bulk(ctx context.Context, m *Model, u *Upload, args arguments) (*Report, error) {
	// JSON would replace the bad bytes without a word.
	if !utf8.ValidString(u.CSV) {
		u.CSV = ""
		return nil, &Refusal{Outcome: dispatch.Denied, Message: "the file is not UTF-8 text: save it as “CSV UTF-8”, and choose it again"}
	}
	columns := arguments{}
	for _, c := range u.Columns {
		if c.Header != "" {
			columns[c.Header] = c.Field
		}
	}
	args["csv"], args["columns"], args["ignore_unknown"] = u.CSV, columns, true
	for name, value := range map[string]string{"date_order": u.DateOrder, "match_on": u.MatchOn} {
		if value != "" {
			args[name] = value
		}
	}
	var answer struct{ Value *Report }
	err := cl.call(ctx, m.Name+"__bulk_create", args, &answer)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		if len(refusal.problems) == 1 {
			refusal.Message = strings.TrimSpace(refusal.problems[0].Field + " " + refusal.problems[0].Message)
		}
		refusal.Message = inFormWords(refusal.Message)
	}
	if answer.Value == nil {
		if refusal, ok := errors.AsType[*Refusal](err); ok && u.Columns == nil && strings.Contains(refusal.Message, "no header was found") {
			u.Columns = firstRow(u.CSV)
		}
		return nil, err
	}
	u.Columns = answer.Value.Columns
	for i, e := range answer.Value.Errors {
		answer.Value.Errors[i].Message = inFormWords(e.Message)
		if f := m.field(e.Field); f != nil {
			answer.Value.Errors[i].Field = f.Label
		}
	}
	return answer.Value, err
}

// inFormWords turns the command's advice on its arguments into advice on the form.
func inFormWords(message string) string {
	return strings.NewReplacer(
		"csv can't", "the file can't", "`csv`", "the file",
		"keep the others with `mode` partial", "turn on “Leave out rows with errors”",
		"set `date_order` to dmy or mdy", "choose the order of dates",
		"use `columns` to give a header its field, or null to leave its column out", "give the columns their fields below",
	).Replace(message)
}

// firstRow offers columns to map where no header names a field.
func firstRow(content string) (columns []Binding) {
	var widest []string
	for _, separator := range ",;\t" {
		r := csv.NewReader(strings.NewReader(strings.TrimPrefix(content, "\ufeff")))
		r.Comma = separator
		if cells, err := r.Read(); err == nil && len(cells) > len(widest) {
			widest = cells
		}
	}
	for _, header := range widest {
		columns = append(columns, Binding{Header: strings.TrimSpace(header)})
	}
	return columns
}
