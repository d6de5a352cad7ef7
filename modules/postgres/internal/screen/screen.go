package screen

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
)

// Effect implements tool.Screen.
func (s Screen) Effect(e tool.Effect) tool.Effect {
	var withheld, waysOut []string
	copied := s.copyLimit()
	if len(e.Tables) == 0 && e.Sample != nil && s.limitsAnyNamed() {
		// A plan of store format 10 or earlier doesn't say which table its sample is of.
		e.Sample, withheld, waysOut = nil, []string{"the sample"}, []string{s.Viewer.WayOut}
	}
	e.Tables = slices.Clone(e.Tables)
	sampled := slices.IndexFunc(e.Tables, func(t tool.TableChange) bool { return t.Cause == tool.CauseWrite && len(t.Columns) > 0 })
	for i := range e.Tables {
		t := &e.Tables[i]
		l := s.readLimit(t.Table).and(copied)
		if t.Cause == tool.CauseCascade && t.Updated > 0 && !copied.isZero() {
			l.why = cmp.Or(l.why, whyCopied) // a new key arrives under another name
		}
		lost := restrict(t, l)
		if lost == nil {
			continue
		}
		if withheld = append(withheld, lost...); l.attribute == "" {
			waysOut = append(waysOut, s.Viewer.WayOut)
		} else {
			waysOut = append(waysOut, "An approver who has the writer's value for `"+l.attribute+"` would see those rows.")
		}
		if sampled >= 0 && t.Table == e.Tables[sampled].Table {
			e.Sample = restrictSample(e.Sample, t)
		}
	}
	if withheld != nil {
		e.Withheld = "Withheld from you: " + show.List(distinct(withheld)) + ". " + strings.Join(distinct(waysOut), " ")
	}
	return e
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// restrict names what the table loses.
func restrict(t *tool.TableChange, l limit) (lost []string) {
	if l.why != "" && len(t.Columns) > 0 {
		t.Columns, t.Key, t.NotCompared, t.Note = nil, nil, nil, "These rows are checked, but only counted for you, as "+l.why+"."
		return []string{"the rows of " + t.Table}
	}
	for _, column := range t.Columns {
		if slices.Contains(l.columns, column) {
			t.Withheld, lost = append(t.Withheld, column), append(lost, t.Table+"."+column)
		}
	}
	return lost
}

func restrictSample(whole *tool.Table, of *tool.TableChange) *tool.Table {
	if whole == nil || len(of.Columns) == 0 {
		return nil
	}
	sample := &tool.Table{Columns: whole.Columns}
	for _, row := range whole.Rows {
		row = slices.Clone(row)
		for i, heading := range whole.Columns {
			if slices.ContainsFunc(of.Withheld, func(column string) bool { return show.IsHeadingOf(heading, column) }) {
				row[i] = tool.WithheldValue
			}
		}
		sample.Rows = append(sample.Rows, row)
	}
	return sample
}

// limitsAnyNamed reports whether anything is kept back of a relation that the statements name.
func (s Screen) limitsAnyNamed() bool {
	for _, flow := range s.Write.Flows {
		if slices.ContainsFunc(flow.Relations, func(relation string) bool { return !s.readLimit(relation).isZero() }) {
			return true
		}
	}
	return false
}

// Problem implements tool.Screen. A message has no value without the name of its column.
func (s Screen) Problem(p tool.Problem) tool.Problem {
	l := s.readLimit(p.Table).and(s.copyLimit())
	switch {
	case p.Table == tool.AnyTable && (!l.isZero() || s.limitsAnyNamed() || s.hasOtherAttribute()):
		return tool.Problem{Message: "Postgres raises an error, whose message is withheld from you, as it may quote a row"}
	case l.why != "" || slices.ContainsFunc(l.columns, func(column string) bool { return strings.Contains(p.Message, column) }):
		return tool.Problem{Message: p.Table + ": rows differ, and the details are withheld from you"}
	}
	return p
}

// hasOtherAttribute reports whether any row of the write's may be outside the viewer's filters.
func (s Screen) hasOtherAttribute() bool {
	for name := range s.Write.Attributes {
		if slices.ContainsFunc(s.Viewer.Rules, func(rules ViewerRules) bool { return s.whyOtherRows(rules, name) != "" }) {
			return s.Write.Policy.ReadsAttributes()
		}
	}
	return false
}

// Result implements tool.Screen.
func (s Screen) Result(whole json.RawMessage) json.RawMessage {
	answer, err := show.DecodeAnswer(whole)
	if err != nil || len(answer.Each()) != len(s.Write.Flows) {
		return nil
	}
	copied, withheld := s.copyLimit(), false
	for i, result := range answer.Each() {
		flow := s.Write.Flows[i]
		hidesRows := slices.ContainsFunc(flow.Relations, func(relation string) bool { return s.readLimit(relation).why != "" })
		if len(result.Rows) > 0 && (hidesRows || !copied.isZero() || s.anyWithheld(slices.Concat(flow.Stored, flow.Returned))) {
			result.Withhold("they may have what your own groups and attributes don't let you read.")
			withheld = true
		}
	}
	if !withheld {
		return whole
	}
	return answer.Encode()
}
