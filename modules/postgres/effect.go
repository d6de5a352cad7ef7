package postgres

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
)

// effect words a preview for the approver.
func (q *queryCall) effect(p writePreview) (tool.Effect, error) {
	e := tool.Effect{Statement: q.verdict.LogSQL, Witness: p.witness(), Warning: p.Unknown}
	for _, param := range q.statement.Params {
		encoded, err := json.Marshal(param)
		if err != nil {
			return e, fmt.Errorf("encode a parameter: %w", err)
		}
		e.Params = append(e.Params, encoded)
	}
	if p.Unknown != "" {
		e.Summary = "Run " + q.verdict.StatementType + " on " + shortList(q.verdict.Tables)
	} else {
		e.Summary, e.Warning, e.RowCount, e.Sample = p.summary()+" in "+q.verdict.Target.String(), p.warning(), new(p.count()), p.sample()
	}
	if column := q.verdict.ComparesMasked; column != "" && q.verdict.Hold != "" {
		e.Warning = strings.TrimSpace("It compares the masked values of " + column + ", not the real ones. " + e.Warning)
	}
	if q.db.name != policy.DefaultDatabase {
		e.Summary += " (database " + q.db.name + ")"
	}
	return e, nil
}

func shortList(tables []string) string {
	const shown = 3
	switch {
	case len(tables) == 0:
		return "the database"
	case len(tables) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(tables[:shown], ", "), len(tables)-shown)
	}
	return strings.Join(tables, ", ")
}

func (p writePreview) summary() string {
	var parts []string
	for _, action := range []string{"delete", "update", "insert"} {
		if n := p.rows.Counts[action]; n == 1 {
			parts = append(parts, action+" 1 row")
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%s %d rows", action, n))
		}
	}
	if len(parts) == 0 {
		return "Change no rows"
	}
	text := strings.Join(parts, " and ")
	return strings.ToUpper(text[:1]) + text[1:]
}

func (p writePreview) warning() string {
	var sentences []string
	if len(p.target.Cascades) > 0 && p.rows.Counts["delete"] > 0 {
		sentences = append(sentences, "Foreign keys also delete or change rows of "+shortList(p.target.Cascades)+", which are not counted.")
	}
	if p.target.Indirect {
		sentences = append(sentences, "The table has triggers or rules, whose effects are not shown.")
	}
	return strings.Join(sentences, " ")
}

func (p writePreview) sample() *tool.Table {
	// The preview sends one character more, to show that a value goes on.
	const maxCharacters = 300
	if len(p.rows.Sample) == 0 {
		return nil
	}
	table := &tool.Table{Columns: p.Columns}
	for _, values := range p.rows.Sample {
		row := make([]string, len(values))
		for i, value := range values {
			if value == nil {
				row[i] = "NULL"
			} else if characters := []rune(*value); len(characters) > maxCharacters {
				row[i] = string(characters[:maxCharacters]) + "…"
			} else {
				row[i] = *value
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
