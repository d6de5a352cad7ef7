package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/trial"
	"github.com/gatehouse/gatehouse/policy"
)

// effect has what the approver is told of any change set.
func (s *changeSet) effect(t *trial.Trial, summary string, warnings []string) (e tool.Effect, err error) {
	e = tool.Effect{Summary: s.db.within(summary), Target: s.db.address, Witness: t.Witness}
	var texts []string
	for i, st := range s.statements {
		shown := tool.Statement{Text: st.LogSQL}
		for _, param := range st.params {
			encoded, err := json.Marshal(param)
			if err != nil {
				return e, fmt.Errorf("encode a parameter: %w", err)
			}
			shown.Params = append(shown.Params, encoded)
		}
		if texts = append(texts, shown.Text); s.listed {
			e.Statements = append(e.Statements, shown)
		} else {
			e.Params = shown.Params
		}
		if st.ComparesMasked != "" && st.Hold != "" {
			warnings = append(warnings, s.about(i, "It compares the masked values of "+st.ComparesMasked+", not the real ones."))
		}
	}
	e.Statement, e.Warning = joinStatements(texts), strings.Join(warnings, " ")
	if e.Basis, err = s.basis(t.Steps); err != nil {
		return e, err
	}
	e.Evidence, err = t.Encode()
	return e, err
}

// joinStatements puts the semicolon out of reach of a trailing comment.
func joinStatements(texts []string) string { return strings.Join(texts, "\n;\n") }

// within names the database in a summary, if there are several.
func (db *database) within(summary string) string {
	if db.name == policy.DefaultDatabase {
		return summary
	}
	return summary + " (database " + db.name + ")"
}

// outline is the summary of a change set whose rows are not known.
func (s *changeSet) outline() string {
	what := s.statements[0].StatementType
	if len(s.statements) > 1 {
		what = fmt.Sprintf("%d statements", len(s.statements))
	}
	return "Run " + what + " on " + show.List(s.tables())
}

// untriedEffect refuses what could not succeed, as far as Postgres tells without running it.
func (s *changeSet) untriedEffect(ctx context.Context, u *untried) (tool.Effect, error) {
	if err := s.plan(ctx); err != nil {
		return tool.Effect{}, s.failed(ctx, err, false)
	}
	warning := "It is unchecked and can't be undone, as " + u.why + ". It was not tried, so read the statement."
	if u.waits {
		warning = "Its trial run waits for an approver, as " + u.why + ". If it is approved without one, it runs unchecked."
	}
	e, err := s.effect(trial.New(s.binding(), nil, nil), s.outline(), []string{warning})
	e.Unchecked, e.AwaitsTrial, e.UndoNote = true, u.waits, cantBeUndone(u.why)
	if u.waits {
		e.Undoable, e.UndoNote = s.db.policy.KeepUndo() > 0, cantBeUndone(whyUndoIsOff)
	}
	if e.Undoable {
		e.UndoNote = "Only its trial run shows whether its rows can be kept for an undo."
	}
	return e, err
}

func (s *changeSet) triedEffect(t *trial.Trial, reaches []*reach.Reach, undo undoNote) (tool.Effect, error) {
	var unchecked []string
	for _, c := range capture.Changes(t.Steps) {
		if c.Missing != "" && c.Cause != tool.CauseTrigger {
			unchecked = append(unchecked, "Its change to "+c.Table.String()+" is unchecked and can't be undone, as "+c.Missing+". Only the number of rows is compared.")
		}
	}
	summary, rows := show.Summary(t.Steps, s.targets())
	warnings := append(slices.Compact(unchecked), sideEffects(t.Steps, reaches)...)
	for _, c := range capture.Changes(t.Steps) {
		if c.Cause == tool.CauseCascade && len(s.db.policy.RowFilters(s.statements[0].snapshot.Catalog, c.Table)) > 0 {
			warnings = append(warnings, "Rows that a row filter hides from the agent read NULL.")
			break
		}
	}
	e, err := s.effect(t, summary, warnings)
	e.RowCount, e.Sample, e.Tables = &rows, show.Sample(t.Steps), t.Tables(s.listed)
	e.Unchecked, e.Undoable, e.UndoNote = unchecked != nil, undo.possible, undo.text
	return e, err
}

// sideEffects has a sentence on cascades, and one on triggers, if there are any.
func sideEffects(steps []capture.Step, reaches []*reach.Reach) (warnings []string) {
	if tables := changedBy(tool.CauseCascade, steps); tables != nil {
		warnings = append(warnings, "Foreign keys also delete or change rows of "+show.List(tables)+", by cascade.")
	}
	if tables := changedBy(tool.CauseTrigger, steps); tables != nil {
		warnings = append(warnings, "Its triggers, rules or functions also change "+show.List(tables)+".")
	} else if slices.ContainsFunc(reaches, func(r *reach.Reach) bool { return r.Triggers }) {
		warnings = append(warnings, "It fires triggers, which change no other table.")
	}
	return warnings
}

func changedBy(cause tool.Cause, steps []capture.Step) (tables []string) {
	for _, c := range capture.Changes(steps) {
		if c.Cause == cause && !slices.Contains(tables, c.Table.String()) {
			tables = append(tables, c.Table.String())
		}
	}
	return tables
}

// targets are the relations that it writes to, or else all that it names.
func (s *changeSet) targets() (names []string) {
	for _, st := range s.statements {
		for _, write := range st.Targets {
			if !slices.Contains(names, write.Target.String()) {
				names = append(names, write.Target.String())
			}
		}
	}
	if names == nil {
		return s.tables()
	}
	return names
}
