package postgres

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/store/storetest"
)

// TestSchemaRecall measures how many of the tables that questions need are among the first
// five. docs/schema-search.md says what the folder must hold. The questions in
// testdata/questions are model-written.
func TestSchemaRecall(t *testing.T) {
	root := os.Getenv("GATEHOUSE_TEST_DATA")
	if root == "" {
		t.Skip("GATEHOUSE_TEST_DATA names no folder of databases")
	}
	t.Run("defog", func(t *testing.T) {
		url := storetest.Database(t)
		scripts, _ := filepath.Glob(filepath.Join(root, "defog", "*", "setup.sql")) // without any, no table is found
		for _, script := range scripts {
			schema := filepath.Base(filepath.Dir(script))
			execute(t, url, fmt.Sprintf("CREATE SCHEMA %s; SET search_path = %[1]s; ", schema)+
				strings.NewReplacer("public.", "", "consumer_div.", "").Replace(textOf(t, script)))
		}
		p := start(t, newStore(t), Config{URL: url})
		var halves [2][]question
		all := questionsIn(t, filepath.Join(root, "schema-questions", "questions.jsonl"))
		for i, q := range all {
			halves[i%2] = append(halves[i%2], q)
		}
		t.Run("tuned on", func(t *testing.T) { measureRecall(t, p, halves[0], 93) })
		t.Run("held out", func(t *testing.T) { measureRecall(t, p, halves[1], 93) })
		t.Run("paraphrased", func(t *testing.T) {
			measureRecall(t, p, questionsIn(t, filepath.Join("testdata", "questions", "paraphrased.jsonl")), 93)
		})
	})
	for _, name := range []string{"pagila", "chinook"} {
		t.Run(name, func(t *testing.T) {
			rows := regexp.MustCompile(`(?ms)^COPY [^\n]* FROM stdin;$.*?^\\\.$`)
			url := execute(t, storetest.Database(t), rows.ReplaceAllString(textOf(t, filepath.Join(root, name, "setup.sql")), ""))
			measureRecall(t, start(t, newStore(t), Config{URL: url}), questionsIn(t, filepath.Join("testdata", "questions", name+".jsonl")), 85)
		})
	}
}

type question struct {
	Question string
	Tables   []string
}

func textOf(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func questionsIn(t *testing.T, path string) (all []question) {
	for line := range strings.Lines(textOf(t, path)) {
		var q question
		if err := json.Unmarshal([]byte(line), &q); err != nil {
			t.Fatal(err)
		}
		all = append(all, q)
	}
	return all
}

func measureRecall(t *testing.T, p *Provider, questions []question, leastPercent float64) {
	var needed, found, complete int
	for _, q := range questions {
		first := describeSchema(t, p, writer(), encode(t, map[string]any{"text": q.Question, "limit": 5})).names()
		missed := slices.DeleteFunc(slices.Clone(q.Tables), func(name string) bool { return slices.Contains(first, name) })
		needed, found = needed+len(q.Tables), found+len(q.Tables)-len(missed)
		if len(missed) == 0 {
			complete++
		} else if os.Getenv("GATEHOUSE_TEST_MISSES") != "" {
			t.Logf("%s\nmissed %v in %v", q.Question, missed, first)
		}
	}
	percent := 100 * float64(found) / float64(cmp.Or(needed, 1))
	t.Logf("%d of %d tables, %.1f%%; all tables for %d of %d questions", found, needed, percent, complete, len(questions))
	if percent < leastPercent {
		t.Errorf("the recall is below %v%%", leastPercent)
	}
}
