package differential

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const (
	equal      = "equal"
	bothFailed = "both failed"

	// These count a part of the equal ones.
	changedRows = "equal and changed rows"
	noted       = "noted as masked"
)

// A tally counts outcomes, and keeps the shortest example of each fault.
type tally struct {
	docs       string
	statements int
	counts     map[string]int
	faults     map[string]*fault
}

type fault struct {
	what, statement, detail string
	count                   int
}

func newTally(t *testing.T) *tally {
	pages, err := filepath.Glob("../../../../docs/*.md")
	must(t, err)
	ta := &tally{counts: map[string]int{}, faults: map[string]*fault{}}
	for _, page := range pages {
		ta.docs += readFile(t, page)
	}
	return ta
}

func (ta *tally) documents(rule string) bool {
	return rule != "" && strings.Contains(ta.docs, "`"+rule+"`")
}

func (ta *tally) addFault(what, origin, statement, detail string) {
	key := what + "\n" + origin
	f := ta.faults[key]
	if f == nil {
		f = &fault{what: what}
		ta.faults[key] = f
	}
	if f.count++; f.count == 1 || len(statement) < len(f.statement) {
		f.statement, f.detail = statement, detail
	}
}

func (ta *tally) report(t *testing.T) {
	t.Helper()
	for _, key := range sortedKeys(ta.faults) {
		f := ta.faults[key]
		t.Errorf("%s (%d×):\n%s\n%s", f.what, f.count, f.statement, f.detail)
	}
	line := fmt.Sprint(ta.statements, " statements")
	for _, name := range sortedKeys(ta.counts) {
		line += fmt.Sprintf(", %d %s", ta.counts[name], name)
	}
	t.Log(line)
}

// require keeps a gateway that denies or fails everything from passing.
func (ta *tally) require(t *testing.T, name string, percent int) {
	t.Helper()
	if got := ta.counts[name]; got == 0 || got*100 < ta.statements*percent {
		t.Errorf("%d of %d statements are %q, want at least %d%%", got, ta.statements, name, percent)
	}
}
