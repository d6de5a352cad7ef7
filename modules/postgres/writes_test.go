package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/store/storetest"
)

// A writeSuite is a file in testdata/writes. Each case starts from its schema, and is
// proposed, approved and undone. Unless it says otherwise, the approval must succeed, and
// the undo must leave the tables as they were, bar the columns touched and version.
type writeSuite struct {
	// Schema and Policy have <role> for a role that has no rights yet.
	Schema, Policy string
	Cases          []writeCase
}

type writeCase struct {
	Name  string
	Since int
	// SQL goes to query, and Statements to write.
	SQL        string
	Statements []string
	// Before runs first, Meanwhile while the plan waits, and Later before the undo.
	Before, Meanwhile, Later string

	// Refused is a part of the error of the trial, and Shows and Hides are parts of its effect.
	Refused      string
	Shows, Hides []string
	// Differs and Conflicts are parts of what refuses the approval and the undo. NoUndo is
	// one of the reason why no images are kept.
	Differs, Conflicts []string
	NoUndo             string `yaml:"no_undo"`
	// Foreseen says that the trial finds the Conflicts.
	Foreseen bool
	// Leaves is a condition that holds after the approval, and Keeps one that does after the
	// undo, in place of the tables being as they were.
	Leaves, Keeps string
	// Once says that it depends on the order of the rows on disk. Any other is repeated unheld.
	Once bool
}

func TestWrites(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/writes/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			var s writeSuite
			text, err := os.ReadFile(filepath.Clean(path))
			if err = cmp.Or(err, yaml.UnmarshalWithOptions(text, &s, yaml.Strict())); err != nil {
				t.Fatal(err)
			}
			s.run(t)
		})
	}
}

func (s writeSuite) run(t *testing.T) {
	url := storetest.Database(t)
	named := strings.NewReplacer("<role>", strconv.Quote(newRole(t, url))).Replace
	p, version := start(t, newStore(t), Config{URL: url, PolicyFile: policyFile(t, named(s.Policy)+"undo: {keep_days: 1}\n")}), versionOf(t, url)
	for _, c := range s.Cases {
		if version >= c.Since {
			t.Run(cmp.Or(c.Name, c.SQL), func(t *testing.T) {
				execute(t, url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC;"+named(s.Schema+";"+c.Before))
				p.current.Load().databases[0].catalog.Invalidate()
				c.run(t, p, url)
			})
		}
	}
}

// contents has every row of the schema public.
func contents(t testing.TB, url string) (text string) {
	t.Helper()
	c := connectPlainly(t, url)
	defer func() { _ = c.Close(t.Context()) }()
	if err := c.QueryRow(t.Context(), `SELECT coalesce(string_agg(relname || (xpath('//text()', query_to_xml(format(
		$$SELECT string_agg((to_jsonb(t) - 'touched' - 'version')::text, '' ORDER BY (to_jsonb(t) - 'touched' - 'version')::text) FROM ONLY %I t$$, relname),
		false, true, '')))::text, '' ORDER BY relname), '') FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace`).Scan(&text); err != nil {
		t.Fatal(err)
	}
	return text
}

func holds(t *testing.T, url, condition string) {
	t.Helper()
	execute(t, url, "DO $test$ BEGIN ASSERT "+condition+"; END $test$")
}

// inFull spells an effect with all its rows.
func inFull(t testing.TB, e tool.Effect) string {
	text := encode(t, e)
	for _, table := range e.Tables {
		if table.Rows != nil {
			for row := range table.Rows {
				text += fmt.Sprintf("\n%s %s → %s %v", table.Table, encode(t, row.Before), encode(t, row.After), row.Changed)
			}
		}
	}
	return text
}

// inWords spells an error with its problems.
func inWords(err error) string {
	if e, ok := errors.AsType[*tool.Error](err); ok {
		return fmt.Sprint(e.Class, ": ", e.Message, " ", tool.ForPeople(e.Problems...), " ", agentMessage(e))
	}
	return fmt.Sprint(err)
}

// A journal keeps the last Undo.
type journal struct{ tool.Undo }

func (j *journal) Keep(_ context.Context, u tool.Undo) error {
	j.Undo = u
	return nil
}

func prepareSet(t testing.TB, p *Provider, statements ...string) tool.Step {
	t.Helper()
	var list []map[string]string
	for _, sql := range statements {
		list = append(list, map[string]string{"sql": sql})
	}
	step, err := prepare(t, find(t, p, writer(), "write"), writer(), encode(t, map[string]any{"statements": list, "intent": "test"}))
	if err != nil {
		t.Fatal(err)
	}
	return step
}

func takeBack(t testing.TB, p *Provider, kept *journal) error {
	step, err := p.PrepareUndo(t.Context(), tool.Caller{User: "boss"}, kept.Images)
	if err == nil {
		_, err = step.Run(t.Context(), tool.Scope{Journal: new(journal)})
	}
	return err
}

func (c writeCase) run(t *testing.T, p *Provider, url string) {
	var step tool.Step
	if c.Statements != nil {
		step = prepareSet(t, p, c.Statements...)
	} else {
		step = prepareStep(t, p, c.SQL)
	}
	unchanged := func(since, by string) {
		t.Helper()
		if now := contents(t, url); now != since {
			t.Errorf("%s left\n%s\nin place of\n%s", by, now, since)
		}
	}
	before := contents(t, url)
	effect, err := step.Preview(t.Context())
	if unchanged(before, "the trial"); err != nil || c.Refused != "" {
		has(t, inWords(err), cmp.Or(c.Refused, "no error"))
		return
	}
	has(t, inFull(t, effect), c.Shows...)
	lacks(t, inFull(t, effect), append(c.Hides, "SECRET")...)
	if c.Differs == nil && effect.Undoable != (c.NoUndo == "" && !c.Foreseen) {
		t.Errorf("undoable: %v. %s", effect.Undoable, effect.UndoNote)
	}

	before, kept := contents(t, execute(t, url, c.Meanwhile)), new(journal)
	_, err = step.Run(t.Context(), tool.Scope{Approval: &tool.Approval{Witness: effect.Witness, Effect: &effect}, Journal: kept})
	if lacks(t, inWords(err), "SECRET"); c.Differs != nil {
		has(t, inWords(err), append(c.Differs, "conflict: ")...)
		unchanged(before, "the refused approval")
		return
	} else if err != nil {
		t.Fatal(inWords(err))
	}
	if holds(t, url, cmp.Or(c.Leaves, "true")); c.NoUndo != "" {
		has(t, effect.UndoNote, "can't be undone", c.NoUndo)
		has(t, kept.Refusal, c.NoUndo)
		return
	}

	later := contents(t, execute(t, url, c.Later))
	err = takeBack(t, p, kept)
	switch lacks(t, inWords(err), "SECRET"); {
	case c.Conflicts != nil:
		has(t, inWords(err), append(c.Conflicts, "conflict: ")...)
		unchanged(later, "the refused undo")
	case err != nil:
		t.Error(inWords(err))
	case c.Keeps != "":
		holds(t, url, c.Keeps)
	default:
		unchanged(before, "the undo")
		if c.Once {
			return
		} else if err := takeBack(t, p, runUnheld(t, step)); err != nil {
			t.Error(inWords(err))
		}
		unchanged(before, "the undo of the same write, unheld,")
	}
}
