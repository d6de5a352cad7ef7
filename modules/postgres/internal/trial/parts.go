package trial

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
	"github.com/gatehouse/gatehouse/policy"
)

// A Remainder is what is still compared of a column that changes by itself, as a value may also
// hold data: a payload with an amount beside a time, or now() plus the days of a contract.
type Remainder struct {
	Step, Change int
	Verb         tool.Verb
	Column       string

	// Parts are the sorted hashes of the parts of its values that both trials had.
	Parts []uint64 `json:",omitempty"`
	// Copies says that each of its values is one that the write has just generated, such as a key.
	Copies bool `json:",omitempty"`
}

var (
	word       = regexp.MustCompile(`[^\s,;"'{}\[\]()|=/#&]+`)
	dateOrTime = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d:\d\d`)
	textType   = regexp.MustCompile(`^(text|character|jsonb?)\b`)
)

// remainders takes the second run. Parts are not looked for where chance may have made two runs agree.
func (t *Trial) remainders(second []capture.Step) (all []Remainder) {
	opaque := false
	for c := range t.comparisons(nil) {
		opaque = opaque || c.first.Write.Opaque
		other := counterpart(c.first, second[c.step])
		for _, verb := range written() {
			for _, column := range c.varying[verb] {
				v, assigned := declared(c.first, verb, c.first.Position(column))
				if !assigned || v == policy.Varies || other == nil {
					continue
				}
				r := Remainder{Step: c.step, Change: c.change, Verb: verb, Column: column}
				if r.Copies = t.copies(r, t.Steps) && t.copies(r, second); !opaque && !r.Copies {
					r.Parts = shared(r.parts(c.first, t.Steps[c.step].Clock), r.parts(other, second[c.step].Clock))
				}
				if r.Copies || r.Parts != nil {
					all = append(all, r)
				}
			}
		}
	}
	return all
}

// checkRemainders adds a problem for each remainder that a run lacks.
func (t *Trial) checkRemainders(run []capture.Step, problems *show.Problems) {
	for _, r := range t.Remainders {
		shown := &t.Steps[r.Step].Changes[r.Change]
		now, column := counterpart(shown, run[r.Step]), r.Column
		if slices.Contains(shown.Hidden, column) {
			column = "a column that can't be shown"
		}
		switch {
		case now == nil:
		case r.Copies && !t.copies(r, run):
			problems.AddTable(shown.Table, column+" was shown as a value that this write generates, and would now be another")
		case len(shared(r.Parts, r.parts(now, run[r.Step].Clock))) < len(r.Parts):
			problems.AddTable(shown.Table, column+" would now differ in more than its time or a new key")
		}
	}
}

// values are those that a change gives the column, bar NULL.
func (r Remainder) values(c *capture.Change) (values []string) {
	for _, row := range c.Rows {
		if i := c.Position(r.Column); i >= 0 && row.Verb() == r.Verb {
			if value := row.After.Values()[i]; value != nil {
				values = append(values, *value)
			}
		}
	}
	return values
}

// copies reports whether each value in a run is one that changes by itself in another column of a new row.
func (t *Trial) copies(r Remainder, run []capture.Step) bool {
	generated := map[string]bool{}
	for i, step := range t.Steps[:r.Step+1] {
		for j := range step.Changes {
			source := counterpart(&step.Changes[j], run[i])
			for _, column := range t.Varying[i][j][tool.Creates] {
				if source == nil || i == r.Step && j == r.Change {
					continue
				}
				for _, value := range (Remainder{Verb: tool.Creates, Column: column}).values(source) {
					generated[value] = true
				}
			}
		}
	}
	values := r.values(counterpart(&t.Steps[r.Step].Changes[r.Change], run[r.Step]))
	return len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return !generated[value] })
}

// parts are the words of a text, each with its place and bar any time; or else the whole value,
// and a timestamp's distance from the clock.
func (r Remainder) parts(c *capture.Change, clock capture.Clock) (parts []uint64) {
	add := func(place int, part string) {
		h := fnv.New64a()
		fmt.Fprint(h, place, " ", part)
		parts = append(parts, h.Sum64())
	}
	for _, value := range r.values(c) {
		kind := c.Columns[c.Position(r.Column)].Type
		if textType.MatchString(kind) {
			for i, part := range word.FindAllString(value, -1) {
				if !dateOrTime.MatchString(part) && !clock.Shows(&part) {
					add(i, part)
				}
			}
		} else if !clock.Shows(&value) {
			add(0, value)
		}
		// A type with a precision rounds the distance.
		if at, err := time.Parse(time.DateTime, strings.TrimSuffix(value, "+00")); err == nil && strings.HasPrefix(kind, "timestamp with") {
			add(-1, at.Sub(clock.Start).String())
		}
	}
	slices.Sort(parts)
	return parts
}

// shared returns what two sorted lists have in common, as often as both have it.
func shared(a, b []uint64) (both []uint64) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			both, a, b = append(both, a[0]), a[1:], b[1:]
		}
	}
	return both
}

// holdsTime reports whether a text has the date or the minute of a run in it.
func holdsTime(text string, clock capture.Clock) bool {
	return slices.ContainsFunc(word.FindAllString(text, -1), func(part string) bool {
		return clock.Shows(&part) || strings.HasPrefix(part, clock.Start.UTC().Format(time.DateOnly)) ||
			strings.HasPrefix(part, clock.Start.UTC().Format("15:04")) || strings.HasPrefix(part, clock.End.UTC().Add(time.Second).Format("15:04"))
	})
}
