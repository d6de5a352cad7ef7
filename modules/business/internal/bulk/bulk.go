// Package bulk creates many records from rows, and accounts for each row in a
// report. The bulk_create tool and the import share it.
package bulk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
	"github.com/gatehouse/gatehouse/store"
)

// MaxRows is how many rows one transaction takes.
const MaxRows = 1000

// Mode says what becomes of the good rows when others fail.
type Mode string

// The modes.
const (
	AllOrNothing Mode = "all_or_nothing"
	Partial      Mode = "partial"
)

// A Request is one caller's request to create many records, by tool or by import.
type Request struct {
	Call   tool.Call
	Model  *model.Model
	Mode   Mode
	DryRun bool

	// Match, if set, is the field by which a row is known to exist.
	Match *model.Field

	// Duplicates says which rows to compare with the records and with each
	// other, and which to skip. With "", it is the first MaxRows of a CSV, and none.
	Duplicates Duplicates

	// ForPage gives errors their Plain.
	ForPage bool

	// Notes and Columns tell how a CSV was read, for the report.
	Notes   []string
	Columns []recordapi.Binding

	// parsed counts the rows so far.
	parsed int
}

// An Entry is one row. After Create, it has problems, or an ID, or was skipped.
type Entry struct {
	Input record.Input
	ID    string

	// Source is zero unless the row is from a CSV.
	Source csvfile.Row

	// number counts the rows from 1.
	number   int
	problems []tool.Problem

	// These are as in a sheet.Row.
	total                recordapi.Likeness
	namedLikeTotal, kept bool

	// original is what the row duplicates, if anything.
	original *original
}

// Matchable lists the fields that the caller may match on, by value or by token.
func Matchable(c tool.Caller, m *model.Model) []*model.Field {
	return slices.DeleteFunc(rights.Writable(c, m), func(f *model.Field) bool { return rights.VisibilityOf(c, f) == recordapi.Withheld })
}

// MatchOn sets Match to a field that the caller may match on, or for "" to none.
func (req *Request) MatchOn(name string) error {
	fields := Matchable(req.Call.Caller, req.Model)
	if req.Match = req.Model.Field(name); name != "" && !slices.Contains(fields, req.Match) {
		return fmt.Errorf("rows can't be matched on %.40q: name one of %s", name, strings.Join(rights.Names(fields), ", "))
	}
	return nil
}

// Parse makes an entry of one row. What the caller can fix is no error, but
// among the entry's problems.
func (req *Request) Parse(ctx context.Context, row sheet.Row) (Entry, error) {
	in, problems, err := rights.Input(ctx, req.Call, req.Model, row.Values)
	if err != nil {
		return Entry{}, err
	}
	problems = append(problems, row.Problems...)
	for _, f := range req.Model.Fields {
		blamed := func(p tool.Problem) bool { return p.Field == f.Name || p.Field == "" }
		if f.MustBeGiven() && in.Values[f.Name] == nil && !slices.ContainsFunc(problems, blamed) {
			problems = append(problems, tool.Problem{Field: f.Name, Message: "is required"})
		}
	}
	// A skipped row would confirm a guess at a masked value.
	if req.matchKey(in.Values) != nil && !rights.MayCompare(req.Call.Caller, req.Match) {
		text, _ := row.Values[req.Match.Name].(string)
		_, tokens, err := req.Call.Vault.Restore(ctx, text)
		if err != nil {
			return Entry{}, err
		}
		if len(tokens) != 1 || tokens[0].Name != text {
			problems = append(problems, tool.Problem{Field: req.Match.Name, Message: "is masked, so only a mask token can be matched on it: give one, or match on another field"})
		}
	}
	req.parsed++
	return Entry{Input: in, Source: row.Source, number: req.parsed, problems: problems, total: row.Total, namedLikeTotal: row.NamedLikeTotal, kept: row.Kept}, nil
}

// Next parses the next row of a sheet, or gives io.EOF.
func (req *Request) Next(ctx context.Context, rows *sheet.Reader) (Entry, error) {
	row, err := rows.Next()
	if err != nil {
		return Entry{}, err
	}
	return req.Parse(ctx, row)
}

// ErrTooManyRows is a sheet of more than MaxRows.
var ErrTooManyRows = errors.New("too many rows")

// ReadAll parses a sheet that must fit into one transaction.
func (req *Request) ReadAll(ctx context.Context, rows *sheet.Reader) (entries []Entry, err error) {
	for len(entries) <= MaxRows {
		e, err := req.Next(ctx, rows)
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return nil, ErrTooManyRows
}

// Create stores the entries that have no problem, and are not skipped for what
// exists. It adds them to that.
func (req *Request) Create(ctx context.Context, w *record.Writer, entries []Entry, existing *Existing, stage int64) error {
	var waiting []*Entry
	for i := range entries {
		if len(entries[i].problems) == 0 {
			waiting = append(waiting, &entries[i])
		}
	}
	// A row that an earlier one would have skipped waits to see whether that is refused.
	for len(waiting) > 0 {
		var now, later []*Entry
		var inputs []record.Input
		tried := existing.withNothing()
		for _, e := range waiting {
			switch {
			case existing.skips(e):
				e.original = existing.originalOf(e)
			case tried.skips(e):
				later = append(later, e)
			default:
				now, inputs = append(now, e), append(inputs, e.Input)
				tried.add(e)
			}
		}
		if len(now) == 0 {
			break
		}
		ids, refused, err := w.CreateMany(ctx, req.Model, inputs, stage)
		if err != nil {
			return err
		}
		for i, e := range now {
			if e.ID = ids[i]; e.ID == "" {
				e.problems = refused[i].Problems
			} else {
				e.original = existing.originalOf(e)
				existing.add(e)
			}
		}
		waiting = later
	}
	return nil
}

// Write creates the entries in one transaction, which an error must roll back.
// It returns them with their outcomes, and leaves parsed as it is.
func (req *Request) Write(ctx context.Context, tx *store.Tx, w *record.Writer, parsed []Entry) (r Report, entries []Entry, err error) {
	r, entries = req.NewReport(), slices.Clone(parsed)
	// Or two calls with match_on could each miss the rows of the other.
	if err := w.Lock(ctx, req.Model); err != nil {
		return r, nil, err
	}
	existing, err := req.FindExisting(ctx, tx, entries, 0)
	if err == nil {
		err = req.Create(ctx, w, entries, existing, 0)
	}
	if err != nil {
		return r, nil, err
	}
	req.Count(&r, entries)
	if !req.Finish(&r) {
		return r, entries, ErrRowsFailed
	}
	return r, entries, nil
}

// ErrRowsFailed comes with a report that says which.
var ErrRowsFailed = errors.New("some rows failed, so none was created")
