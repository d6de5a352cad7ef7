package trial

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/policy"
)

// FitsSample is for a plan of store format 10 or earlier, which has no Trial. It reports
// whether a run changed as many rows as that showed, and each row of its sample as shown.
func FitsSample(shown *tool.Effect, run []capture.Step) bool {
	if _, rows := show.Summary(run, nil); shown.RowCount == nil || *shown.RowCount != rows {
		return false
	} else if shown.Sample == nil {
		return true
	}
	unmatched := slices.Clone(shown.Sample.Rows)
	for _, c := range capture.Changes(run) {
		for _, row := range c.Rows {
			i := slices.IndexFunc(unmatched, func(cells []string) bool { return fits(shown.Sample.Columns, cells, c, row) })
			if i >= 0 && c.Cause == tool.CauseWrite {
				unmatched = slices.Delete(unmatched, i, i+1)
			}
		}
	}
	return len(unmatched) == 0
}

func fits(titles, cells []string, c *capture.Change, row capture.Row) bool {
	for i, title := range titles {
		column, isAfter := strings.CutSuffix(title, " (after)")
		column, isBefore := strings.CutSuffix(column, " (before)")
		record, masked := row.Before, row.Shown.Before
		if isAfter || !isBefore && record == "" {
			record, masked = row.After, row.Shown.After
		}
		v, position := show.Of(c), c.Position(column)
		visible := slices.Index(v.Names, column)
		if visible < 0 || record == "" {
			continue
		}
		// Such a sample names a default, and has only the new part of a value that is set in part.
		variation, assigned := declared(c, row.Verb(), position)
		if record == row.After && (!assigned && record != row.Before || variation != policy.Steady || strings.HasPrefix(cells[i], "in part: ")) {
			continue
		}
		if !spells(cells[i], v.Values(record, "")[visible]) && !spells(cells[i], v.Values(record, masked)[visible]) {
			return false
		}
	}
	return true
}

// spells allows for a cut, and for char(n), whose padding such a sample lacks.
func spells(cell string, value *string) bool {
	if value == nil {
		return cell == "NULL"
	}
	start, cut := strings.CutSuffix(cell, "…")
	return cut && strings.HasPrefix(*value, start) || strings.TrimRight(*value, " ") == strings.TrimRight(cell, " ")
}
