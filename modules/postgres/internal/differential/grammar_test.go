package differential

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A grammar maps each rule to its alternatives. In a file, "name:" starts a
// rule, and its alternatives are parted by " | " or by indented lines.
//
//	{name}    one of the rule's alternatives
//	{name a}  the same, with the alias a in place of T
//	{a.name}  the rule TABLE.name, for the table that the alias a stands for
//
// An alias stands for one table throughout a statement, and a2 for the same as
// a. It comes from the rule table_of_a if there is one, or else from the rule
// table. {TABLE.name a} chooses it too.
type grammar map[string][]string

var (
	ruleStart = regexp.MustCompile(`^([a-z_.]+):(.*)$`)
	reference = regexp.MustCompile(`\{([a-z][a-z0-9_.]*)(?: ([a-z0-9]+))?\}`)
	aliasMark = regexp.MustCompile(`\bT\b`)
)

func readGrammar(t *testing.T) grammar {
	files, err := filepath.Glob("testdata/*.grammar")
	must(t, err)
	g := grammar{}
	for _, file := range files {
		var rule string
		for line := range strings.Lines(readFile(t, file)) {
			if m := ruleStart.FindStringSubmatch(strings.TrimRight(line, "\n")); m != nil {
				rule, line = m[1], m[2]
			}
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				g[rule] = append(g[rule], strings.Split(line, " | ")...)
			}
		}
	}
	return g
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	return string(text)
}

// An expansion makes the choices for one statement.
type expansion struct {
	t       *testing.T
	grammar grammar
	random  *rand.Rand
	tables  map[string]string
}

func (e expansion) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		m := reference.FindStringSubmatch(found)
		rule, alias := m[1], m[2]
		if owner, part, ok := strings.Cut(rule, "."); ok && alias == "" {
			rule, alias = e.table(owner)+"."+part, owner
		} else if ok {
			e.tables[alias[:1]] = owner
		}
		return e.expand(aliasMark.ReplaceAllString(e.choose(rule), alias))
	})
}

func (e expansion) table(alias string) string {
	letter := alias[:1]
	if e.tables[letter] == "" {
		rule := "table_of_" + letter
		if e.grammar[rule] == nil {
			rule = "table"
		}
		e.tables[letter] = e.choose(rule)
	}
	return e.tables[letter]
}

func (e expansion) choose(rule string) string {
	alternatives := e.grammar[rule]
	if len(alternatives) == 0 {
		e.t.Fatalf("the grammar has no rule %s", rule)
	}
	return alternatives[e.random.IntN(len(alternatives))]
}
