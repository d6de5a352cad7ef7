// Package writeview adds to a journal's entry what the audit log has of its call.
// The partial "write record" takes a Write.
package writeview

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/gateway/internal/journal"
	"github.com/gatehouse/gatehouse/gateway/internal/trail"
	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store"
)

//go:embed templates/*.html
var files embed.FS

// Files has the partial.
func Files() page.Files { return page.Files{FS: files} }

// idEnd is how many characters of an id tell the records of a list apart.
const idEnd = 6

// A Write has only its Entry and Title once its audit rows are deleted.
type Write struct {
	*journal.Entry

	// Title is the summary, without an id that Record stands for.
	Title  string
	Record *Record

	// Statements are those of a SQL write. Any other has Arguments, as JSON.
	Statements []tool.Statement
	Arguments  string
}

// A Record is the one that a write is about.
type Record struct{ IDEnd, Link string }

// Describe gives the statements and arguments only to a person who mayUndo the write.
func Describe(v *page.Visit, log *trail.Trail, e *journal.Entry, mayUndo bool) (Write, error) {
	w := Write{Entry: e, Title: e.Summary}
	line, err := log.LineOf(v.Ctx, e.ID)
	if errors.Is(err, store.ErrNotFound) {
		return w, nil
	} else if err != nil {
		return w, err
	}
	if outcome := line.Outcome(); outcome != nil && len(outcome.Fields.RecordIDs) == 1 && len(line.Fields.Tables) > 0 {
		w.linkRecord(v, line.Fields.Tables[0], outcome.Fields.RecordIDs[0])
	}
	if attempt := line.Attempt(); attempt != nil && mayUndo {
		if w.Statements = statementsIn(attempt.Payload); w.Statements == nil {
			w.Arguments = string(attempt.Payload)
		}
	}
	return w, nil
}

// linkRecord leaves the id in the title for a person who can't open the record.
func (w *Write) linkRecord(v *page.Visit, model, id string) {
	if v.Principal.View.Find(model+"__get") != nil {
		w.Title = strings.TrimSuffix(w.Title, " "+id)
		w.Record = &Record{IDEnd: id[max(0, len(id)-idEnd):], Link: "/records/" + model + "/" + id}
	}
}

func statementsIn(attempt json.RawMessage) (statements []tool.Statement) {
	type statement struct {
		Text   string            `json:"sql_raw"`
		Params []json.RawMessage `json:"params"`
	}
	var logged struct {
		statement
		Statements []statement `json:"statements"`
	}
	if json.Unmarshal(attempt, &logged) != nil || logged.Text == "" {
		return nil
	}
	if logged.Statements == nil {
		return []tool.Statement{tool.Statement(logged.statement)}
	}
	for _, s := range logged.Statements {
		statements = append(statements, tool.Statement(s))
	}
	return statements
}

// Excerpt is the start of the statements and their parameters, for a list.
func (w Write) Excerpt() string {
	const length = 200
	var texts []string
	for _, s := range w.Statements {
		if texts = append(texts, s.Text); len(s.Params) > 0 {
			texts[len(texts)-1] += fmt.Sprintf(" with %s", s.Params)
		}
	}
	whole := strings.Join(texts, "; ")
	if start := fmt.Sprintf("%.*s", length, whole); start != whole {
		return start + "…"
	}
	return whole
}
