package bulk

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
	"github.com/gatehouse/gatehouse/modules/business/internal/sheet"
	"github.com/gatehouse/gatehouse/store"
)

// An Entry is one row. Once written, it has problems, or an ID, or is Updated, or was skipped.
type Entry struct {
	Input record.Input
	ID    string

	// Target is the record that the row is to update, as it was.
	Target  model.Record
	Updated bool

	// Source is zero unless the row is from a file.
	Source csvfile.Row

	// number counts the rows from 1.
	number   int
	problems []tool.Problem

	// Until resolve, Input has only stand-ins for these.
	references []reference
	amounts    []sheet.Amount
	signs      []sheet.SignCell

	// matched says that the row is for an update, be it in vain. guesses is Request.hasGuess.
	matched, guesses bool

	// These are as in a sheet.Row.
	total, resembles recordapi.Likeness
	kept             bool

	// original is what the row duplicates, if anything.
	original *original
}

// Size counts the bytes of the row's cells.
func (e Entry) Size() (size int) {
	for _, cell := range e.Source.Cells {
		size += len(cell)
	}
	return size
}

// place is the number by which the caller knows the row.
func (e Entry) place() int { return cmp.Or(e.Source.Row, e.number) }

func (e Entry) blames(f *model.Field) bool {
	return slices.ContainsFunc(e.problems, func(p tool.Problem) bool { return p.Field == f.Name || p.Field == "" })
}

// clone can be resolved and written without a change to e.
func (e Entry) clone() Entry {
	e.problems, e.Input.Values, e.Input.Lines = slices.Clip(e.problems), maps.Clone(e.Input.Values), slices.Clone(e.Input.Lines)
	for i, line := range e.Input.Lines {
		e.Input.Lines[i] = maps.Clone(line)
	}
	return e
}

// Parse makes an entry of one row. What the caller can fix is no error, but
// among the entry's problems.
func (req *Request) Parse(ctx context.Context, row sheet.Row) (Entry, error) {
	values, references := req.takeReferences(ctx, req.Model, row.Values, 0)
	in, problems, err := rights.Input(ctx, req.Call, req.Model, values)
	if err != nil {
		return Entry{}, err
	}
	problems = append(problems, row.Problems...)
	for _, a := range row.Amounts {
		in.Values[a.Field().Name] = int64(0)
	}
	// A skipped row would confirm a guess at a masked value.
	if req.matchKey(in.Values) != nil && !req.mayCompare(ctx, req.Match, values[req.Match.Name]) {
		problems = append(problems, tool.Problem{Field: req.Match.Name, Message: "is masked, so only a mask token can be matched on it: give one, or match on another field"})
	}
	req.parsed++
	return Entry{
		Input: in, Source: row.Source, number: req.parsed, problems: problems, references: references, amounts: row.Amounts, signs: row.Signs,
		guesses: req.OnMatch == Update && req.hasGuess(ctx, values, in.Values), total: row.Total, resembles: row.Resembles, kept: row.Kept,
	}, nil
}

// mayCompare reports whether a filter on the field could have the value as it was given.
func (req *Request) mayCompare(ctx context.Context, f *model.Field, given any) bool {
	if rights.MayCompare(req.Call.Caller, f) {
		return true
	}
	text, _ := given.(string)
	_, form := req.restore(ctx, text)
	return form == wholeToken && rights.VisibilityOf(req.Call.Caller, f) == recordapi.Masked
}

// resolve completes the entries from the store. Each step needs the one before: a row may
// be matched on a ref, and an amount has the currency of the record that it updates.
func (req *Request) resolve(ctx context.Context, r store.Reader, entries []Entry, now time.Time, keys map[any]int) error {
	err := req.resolveReferences(ctx, r, entries)
	if err == nil && req.OnMatch == Update {
		err = req.findTargets(ctx, r, entries, keys)
	}
	if err == nil {
		err = req.readAmounts(newCurrencies(ctx, r, now), entries)
	}
	for _, f := range req.Model.Fields {
		for i := range entries {
			if e := &entries[i]; e.Input.Values[f.Name] == nil && !e.matched && f.MustBeGiven() && !e.blames(f) {
				e.problems = append(e.problems, req.required(f, e))
			}
		}
	}
	return err
}

func (req *Request) required(f *model.Field, e *Entry) tool.Problem {
	if req.OnMatch == Update && req.matchKey(e.Input.Values) != nil {
		return tool.Problem{
			Field: f.Name, Message: "is required for a new record, and none has the row's `" + req.Match.Name + "`",
			Plain: "is required for a new record, and none has the row's " + req.Match.Label(),
		}
	}
	return tool.Problem{Field: f.Name, Message: "is required"}
}
