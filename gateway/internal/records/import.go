package records

import (
	"context"
	"encoding/base64"
	"errors"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
)

// Preview does the work of importing an upload that has been read, and keeps
// nothing. It counts the good rows as written whatever the mode.
func (cl *Client) Preview(ctx context.Context, m *Model, u *Upload) (*Report, error) {
	return cl.bulk(ctx, m, u, arguments{"dry_run": true, "mode": "partial"})
}

// Import writes the records. A repeat with the same key changes nothing.
func (cl *Client) Import(ctx context.Context, m *Model, u *Upload, key string) (*Report, error) {
	args := withKey(arguments{}, key)
	if u.Partial {
		args["mode"] = "partial"
	}
	return cl.bulk(ctx, m, u, args)
}

func (cl *Client) bulk(ctx context.Context, m *Model, u *Upload, args arguments) (*Report, error) {
	if err := u.checkColumns(m); err != nil {
		return nil, err
	}
	fields := make([]string, len(u.Columns))
	for i, c := range u.Columns {
		fields[i] = c.Field
	}
	args["header_row"], args["column_fields"], args["ignore_unknown"] = u.HeaderRow, fields, true
	if u.Sheet == "" {
		args["csv"] = u.Content
	} else {
		args["xlsx"], args["sheet"] = base64.StdEncoding.EncodeToString([]byte(u.Content)), u.Sheet
	}
	for name, value := range map[string]string{"date_order": u.DateOrder, "match_on": u.MatchOn, "on_match": u.OnMatch, "duplicates": u.Duplicates} {
		if value != "" {
			args[name] = value
		}
	}
	if len(u.KeepRows) > 0 {
		args["keep_rows"] = u.KeepRows
	}
	var answer struct{ Value *recordapi.Report }
	err := cl.ask(ctx, "the form", m.Name+"__bulk_create", args, &answer)
	if refusal, ok := errors.AsType[*Refusal](err); ok && answer.Value != nil {
		refusal.Message = "nothing was imported, as there are errors: correct them, or turn on “Leave out rows with errors”"
	}
	if err != nil {
		return nil, err
	}
	return &Report{*answer.Value, m, u}, nil
}
