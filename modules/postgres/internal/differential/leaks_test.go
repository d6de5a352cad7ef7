package differential

import (
	"regexp"
	"strings"
)

// A finder returns the planted values in a text.
type finder func(text string) []string

func findNothing(string) []string { return nil }

func findPattern(pattern string) finder {
	compiled := regexp.MustCompile(pattern)
	return func(text string) []string { return compiled.FindAllString(strings.ToLower(text), -1) }
}

// shortestValue is long enough that a text seldom has a value by chance.
const shortestValue = 8

// findValues passes over a text once, as there are thousands of values and megabytes of text.
func findValues(values []string) finder {
	byStart := map[string][]string{}
	for _, value := range values {
		byStart[value[:shortestValue]] = append(byStart[value[:shortestValue]], value)
	}
	return func(text string) (found []string) {
		for ; len(text) >= shortestValue; text = text[1:] {
			for _, value := range byStart[text[:shortestValue]] {
				if strings.HasPrefix(text, value) {
					found = append(found, value)
				}
			}
		}
		return found
	}
}

// forbid lets pass only a value that the agent itself sent.
func (cp *comparison) forbid(find finder, place, text string) {
	for _, value := range find(text) {
		if !strings.Contains(strings.ToLower(cp.sent.String()), strings.ToLower(value)) {
			cp.fault("a planted value shows in "+place, "%s in %.900s", value, text)
			return
		}
	}
}

// checkReceived is for each text that the agent gets.
func (cp *comparison) checkReceived(place, text string) {
	cp.forbid(cp.hidden, place, text)
	if len(cp.untrusted(text)) > 0 && !cp.server.contained() {
		cp.forbid(cp.untrusted, place+", and the credential is not contained", text)
	}
}

// readBack looks for a hidden value that a write put where no mask covers it.
func (cp *comparison) readBack(after state) {
	if !cp.hasMasks() {
		return
	}
	partitions := map[string]bool{}
	for key := range after.changes(cp.served.initial) {
		if row, ok := after[key]; ok {
			partitions[row.partition] = true
		}
	}
	for _, partition := range sortedKeys(partitions) {
		a := cp.server.query(query{sql: "TABLE " + partition}, "read the rows back")
		cp.checkReceived("a later read of the table", a.body)
	}
}
