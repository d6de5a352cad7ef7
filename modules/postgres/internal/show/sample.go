package show

import (
	"maps"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
)

const (
	sampleRows = 5

	// sampleCharacters is where a value of a sample is cut.
	sampleCharacters = 300

	beforeHeading, afterHeading = " (before)", " (after)"
)

// Sample has a few rows of the first table that is written to. New and deleted rows show as
// they are. An updated one shows its key, or all of it if it has none, and each changed column
// before and after.
func Sample(steps []capture.Step) *tool.Table {
	var views []View
	for _, c := range capture.Changes(steps) {
		if v := Of(c); c.Cause == tool.CauseWrite && v.hasRows() && (views == nil || c.Table == views[0].Change.Table) {
			views = append(views, v)
		}
	}
	if views == nil {
		return nil
	}
	s := sample{View: views[0], rows: map[string][]tool.RowChange{}, given: map[string]bool{}, set: map[string]bool{}, actions: map[string]bool{}}
	for _, v := range views {
		s.add(v)
	}
	return s.table()
}

// IsHeadingOf reports whether a Sample has values of a column under a heading.
func IsHeadingOf(heading, column string) bool {
	return heading == column || heading == column+beforeHeading || heading == column+afterHeading
}

type sample struct {
	View
	// rows has the first few of each action, and actions all that the statements could take.
	rows    map[string][]tool.RowChange
	actions map[string]bool
	// given has the columns that an insert names, and set those that an update sets or changes.
	given, set map[string]bool
}

// Action is the word for a verb in SQL.
func Action(verb tool.Verb) string {
	if verb == tool.Creates {
		return "insert"
	}
	return string(verb)
}

func (s *sample) add(v View) {
	for action, could := range map[string]bool{"insert": v.Write.Inserts, "update": v.Write.Updates, "delete": v.Write.Deletes} {
		if could && len(v.Write.Set)+len(v.Write.Inserted) > 0 {
			s.actions[action] = true
		}
	}
	for column := range v.Write.Inserted {
		s.given[column] = true
	}
	for column := range v.Write.Set {
		s.set[column] = true
	}
	for _, row := range v.Rows {
		if action := Action(row.Verb()); len(s.rows[action]) < sampleRows {
			shown := v.Row(row)
			s.rows[action], s.actions[action] = append(s.rows[action], shown), true
			for _, i := range shown.Changed {
				s.set[v.Names[i]] = true
			}
		}
	}
}

func (s *sample) table() *tool.Table {
	// Without names of the table's own, as for DEFAULT VALUES or through a view, a new row shows whole.
	named := len(s.given) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(s.given)), func(column string) bool { return s.Position(column) < 0 })
	t := new(tool.Table)
	if len(s.actions) > 1 {
		t.Columns = []string{"action"}
	}
	var plain, changed []int
	for i, column := range s.Names {
		identifies := len(s.key()) == 0 || slices.Contains(s.Key, column)
		switch {
		case s.set[column]:
			changed = append(changed, i)
		case s.actions["insert"] && (s.given[column] || !named), s.actions["delete"], s.actions["update"] && identifies:
			plain, t.Columns = append(plain, i), append(t.Columns, column)
		}
	}
	for _, i := range changed {
		t.Columns = append(t.Columns, s.Names[i]+beforeHeading, s.Names[i]+afterHeading)
	}
	// The actions take turns, so that many inserts can't hide a delete.
	for turn := range sampleRows {
		for _, action := range []string{"delete", "insert", "update"} {
			if rows := s.rows[action]; turn < len(rows) && len(t.Rows) < sampleRows {
				t.Rows = append(t.Rows, s.cells(action, rows[turn], plain, changed))
			}
		}
	}
	return t
}

func (s *sample) cells(action string, row tool.RowChange, plain, changed []int) (cells []string) {
	if len(s.actions) > 1 {
		cells = []string{action}
	}
	values := row.Before
	if values == nil {
		values = row.After
	}
	for _, i := range plain {
		cells = append(cells, excerpt(values[i], 0, sampleCharacters))
	}
	for _, i := range changed {
		switch action {
		case "insert":
			cells = append(cells, "", excerpt(values[i], 0, sampleCharacters))
		case "delete":
			cells = append(cells, excerpt(values[i], 0, sampleCharacters), "")
		default:
			from := startOfDifference(row.Before[i], row.After[i], sampleCharacters)
			cells = append(cells, excerpt(row.Before[i], from, sampleCharacters), excerpt(row.After[i], from, sampleCharacters))
		}
	}
	return cells
}
