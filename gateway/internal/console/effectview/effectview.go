// Package effectview shows a tool.Effect on a page. The page's router takes Files,
// its "head" has the partial "effect style", and the partial "effect" gets a View. So does
// "effect rows apart", which belongs after the page's buttons.
package effectview

import (
	"embed"
	"net/http"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/effectrows"
	"github.com/gatehouse/gatehouse/gateway/internal/prose"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

//go:embed templates/*.html static
var files embed.FS

// Files has the partials and their style sheet.
func Files() page.Files { return page.Files{FS: files} }

// PageSize is how many rows a page shows.
const PageSize = 50

// These bound what stands open between a page's heading and its buttons.
const (
	fewRows    = 10
	fewRecords = 10
)

// Offset returns how many rows come before the page that the address asks for.
func Offset(v *page.Visit) (int, error) {
	text := v.Request.URL.Query().Get("offset")
	if text == "" {
		return 0, nil
	}
	offset, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, page.NewError(http.StatusBadRequest, "The offset in this address must be a whole number, 0 or more.")
	}
	return int(offset), nil
}

// Links are paths without a query.
type Links struct {
	// Page shows other rows, by Offset.
	Page string

	// CSV has every row. It may be empty.
	CSV string
}

// A View is an effect with one page of its rows.
type View struct {
	Warning    string
	Withheld   string
	Target     string
	Statements []tool.Statement
	Tables     []table
	Sample     *tool.Table
	Rows       *rowPage

	// Overview comes before the Changes. If it has several records, they all start folded.
	Overview *tool.Table
	Sums     [][]string

	// MoreChanges start folded.
	Changes, MoreChanges []change
}

type table struct {
	*tool.TableChange
	Name string

	// OfRecords is false for the table of an outside system.
	OfRecords bool
}

// newTable names a kind of record in words. The table of an outside system keeps its name.
func newTable(effect *tool.Effect, t *tool.TableChange) table {
	if effect.Target != "" || effect.Statement != "" {
		return table{t, t.Table, false}
	}
	return table{t, prose.Capital(strings.ReplaceAll(t.Table, "_", " ")), true}
}

// New shows an effect. Where it has Changes, they tell more than rows do, which then start folded.
func New(effect *tool.Effect, rows effectrows.Page, links Links) View {
	view := View{Warning: effect.Warning, Withheld: effect.Withheld, Target: effect.Target, Statements: effect.Statements}
	if len(view.Statements) == 0 && effect.Statement != "" {
		view.Statements = []tool.Statement{{Text: effect.Statement, Params: effect.Params}}
	}
	for _, c := range effect.Changes {
		view.Changes = append(view.Changes, newChange(c))
	}
	for i := range effect.Tables {
		view.Tables = append(view.Tables, newTable(effect, &effect.Tables[i]))
	}
	open := fewRecords
	if effect.Sample != nil && len(view.Changes) > 0 && len(view.Tables) > 0 {
		if view.Overview, view.Sums = effect.Sample, effect.SampleSums; len(view.Overview.Rows) > 1 {
			open = 0
		}
	} else if rows.Total == 0 {
		view.Sample = effect.Sample
	}
	// Only records that a table counts may be out of sight.
	if len(view.Changes) > open && len(view.Tables) > 0 {
		view.Changes, view.MoreChanges = view.Changes[:open], view.Changes[open:]
	}
	if rows.Total > 0 {
		view.Rows = newRowPage(effect, rows, links)
		view.Rows.Folded = len(effect.Changes) > 0 && rows.Offset == 0
		view.Rows.Apart = !view.Rows.Folded && rows.Total > fewRows
	}
	return view
}

type change struct {
	tool.Change

	// Changed and Kept share the Fields. Only an update changes any.
	Changed []difference
	Kept    []namedValue
}

func newChange(c tool.Change) change {
	view := change{Change: c}
	for _, f := range c.Fields {
		switch {
		case c.Verb == tool.Deletes:
			view.Kept = append(view.Kept, namedValue{f.Name, valueOf(&f.Before)})
		case c.Verb == tool.Creates, f.Before == f.After:
			view.Kept = append(view.Kept, namedValue{f.Name, valueOf(&f.After)})
		default:
			view.Changed = append(view.Changed, compare(f.Name, &f.Before, &f.After))
		}
	}
	return view
}
