// Package bulk creates and updates many records from rows, and accounts for each row in a
// report. The bulk_create tool and the import share it.
package bulk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
	"github.com/gatehouse/gatehouse/store"
)

// MaxRows is how many rows a call takes, and how many are looked up together.
// MaxMiB bounds the cells of one transaction.
const (
	MaxRows = 1000
	MaxMiB  = 64
)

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
	Match   *model.Field
	OnMatch OnMatch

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

// Matchable lists the fields that the caller may match on, by value or by token.
func Matchable(c tool.Caller, m *model.Model) []*model.Field {
	return slices.DeleteFunc(rights.Writable(c, m), func(f *model.Field) bool { return rights.VisibilityOf(c, f) == recordapi.Withheld })
}

// MatchOn sets Match to a field that the caller may match on, or for "" to none.
func (req *Request) MatchOn(name string, onMatch OnMatch) error {
	fields := Matchable(req.Call.Caller, req.Model)
	req.Match, req.OnMatch = req.Model.Field(name), onMatch
	switch {
	case name != "" && !slices.Contains(fields, req.Match):
		return fmt.Errorf("rows can't be matched on %.40q: name one of %s", name, strings.Join(rights.Names(fields), ", "))
	case onMatch != "" && onMatch != Skip && onMatch != Update:
		return fmt.Errorf("a row that matches can't be handled with %.40q: name skip or update", onMatch)
	case onMatch == Update && name == "":
		return fmt.Errorf("to update records, rows must be matched on a field: name one of %s", strings.Join(rights.Names(fields), ", "))
	case onMatch == Update && req.Match.Kind == model.Money:
		return errors.New("an amount can't tell which record to update: match on a key or a name")
	}
	return nil
}

// Open reads a sheet as far as its header. It sets the Fields and the Locale of the options.
func (req *Request) Open(ctx context.Context, r store.Reader, file io.Reader, o sheet.Options) (rows *sheet.Reader, err error) {
	o.Fields = rights.Writable(req.Call.Caller, req.Model)
	if o.Locale, err = record.ReadLocale(ctx, r, req.Model); err != nil {
		return nil, err
	}
	if rows, err = sheet.Open(ctx, file, o); err != nil {
		return nil, err
	}
	fillsKey := func(b recordapi.Binding) bool { return b.Field == req.Match.Name }
	if req.OnMatch == Update && !slices.ContainsFunc(rows.Bindings(), fillsKey) {
		return nil, &sheet.Error{Message: fmt.Sprintf("no column fills %s, by which rows find their records: add one, or %s", req.Match.Name, o.Advice.Columns)}
	}
	req.Notes = rows.Notes
	return rows, nil
}

// Next parses the next row of a sheet, or gives io.EOF.
func (req *Request) Next(ctx context.Context, rows *sheet.Reader) (Entry, error) {
	row, err := rows.Next()
	if err != nil {
		return Entry{}, err
	}
	return req.Parse(ctx, row)
}

// ErrTooManyRows is a sheet beyond what one transaction takes.
var ErrTooManyRows = errors.New("too many rows")

// ReadAll parses a sheet that must fit into one transaction, with at most limit rows and MaxMiB.
func (req *Request) ReadAll(ctx context.Context, rows *sheet.Reader, limit int) (entries []Entry, err error) {
	for size := 0; len(entries) <= limit && size <= MaxMiB<<20; {
		e, err := req.Next(ctx, rows)
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		entries, size = append(entries, e), size+e.Size()
	}
	return nil, ErrTooManyRows
}

// Create stores the resolved entries that have no problem, and are not skipped for what
// exists. It adds them to that.
func (req *Request) Create(ctx context.Context, w *record.Writer, entries []Entry, existing *Existing, stage int64) error {
	var waiting []*Entry
	for i := range entries {
		if len(entries[i].problems) == 0 && entries[i].Target == nil {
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

// Write stores the entries in one transaction, which an error must roll back.
// It returns them with their outcomes, and leaves parsed as it is.
func (req *Request) Write(ctx context.Context, tx *store.Tx, w *record.Writer, parsed []Entry) (r Report, entries []Entry, err error) {
	r, entries = req.NewReport(), make([]Entry, len(parsed))
	for i, e := range parsed {
		entries[i] = e.clone()
	}
	// Or two calls with match_on could each miss the rows of the other.
	if err := w.Lock(ctx, req.Model); err != nil {
		return r, nil, err
	}
	keys := map[any]int{}
	for batch := range slices.Chunk(entries, MaxRows) {
		if err := req.writeBatch(ctx, tx, w, batch, keys); err != nil {
			return r, nil, err
		}
	}
	req.Count(&r, entries)
	if !req.Finish(&r) {
		return r, entries, ErrRowsFailed
	}
	return r, entries, nil
}

func (req *Request) writeBatch(ctx context.Context, tx *store.Tx, w *record.Writer, entries []Entry, keys map[any]int) error {
	if err := req.resolve(ctx, tx, entries, w.Now(), keys); err != nil {
		return err
	}
	if err := req.update(ctx, w, entries); err != nil {
		return err
	}
	existing, err := req.findExisting(ctx, tx, entries, 0)
	if err != nil {
		return err
	}
	return req.Create(ctx, w, entries, existing, 0)
}

// Ready does the reading that Create needs, for the entries of a stage. None updates a record.
func (req *Request) Ready(ctx context.Context, r store.Reader, entries []Entry, now time.Time, stage int64) (*Existing, error) {
	if err := req.resolve(ctx, r, entries, now, nil); err != nil {
		return nil, err
	}
	return req.findExisting(ctx, r, entries, stage)
}

// ErrRowsFailed comes with a report that says which.
var ErrRowsFailed = errors.New("some rows failed, so none was written")
