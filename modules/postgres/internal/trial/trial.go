// Package trial holds an approved write to what its trial run did. It decides which columns
// change by themselves, compares all else, and says what differs.
package trial

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/capture"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/show"
)

// A Trial is what a plan keeps of a write, as its Evidence.
type Trial struct {
	// Binding names the database and the tables that the write was proposed for.
	Binding string
	// Witness is the same for two trials with the same effect.
	Witness string

	// Steps is nil if the write was not tried. Varying has an entry for each of their changes.
	Steps   []capture.Step
	Varying [][]Varying
	// Remainders are for some of the columns that vary.
	Remainders []Remainder
}

// New takes two runs of a write, each in a transaction of its own, or none.
func New(binding string, first, second []capture.Step) *Trial {
	t := &Trial{Binding: binding, Steps: onlyCountTriggers(first), Varying: make([][]Varying, len(first))}
	for i := range first {
		for j := range first[i].Changes {
			t.Varying[i] = append(t.Varying[i], t.pair(i, j, second).varying())
		}
	}
	t.Remainders = t.remainders(second)
	t.Witness = fmt.Sprintf("%x %s", sha256.Sum256(fmt.Append(nil, t.Remainders)), t.witness())
	return t
}

// witness is a hash of the rows as they are compared, and then the columns that are not, as JSON.
func (t *Trial) witness() string {
	sum, varying := sha256.New(), make([][]Varying, len(t.Steps))
	fmt.Fprintf(sum, "%q %d", t.Binding, len(t.Steps))
	for c := range t.comparisons(nil) {
		var rows []string
		for _, row := range c.first.Rows {
			digest := sha256.Sum256([]byte(c.essence(row)))
			rows = append(rows, string(digest[:]))
		}
		slices.Sort(rows)
		fmt.Fprintf(sum, "%d %q %v %x", c.step, c.first.Table, c.first.Net(), rows)
		varying[c.step] = append(varying[c.step], c.varying)
	}
	columns, _ := json.Marshal(varying, json.Deterministic(true)) // it has only text
	return fmt.Sprintf("%x %s", sum.Sum(nil), columns)
}

// Witnesses reports whether a run did what a trial did, of which only the Witness is known.
// That can't tell of the Remainders.
func Witnesses(witness, binding string, run []capture.Step) bool {
	t := &Trial{Binding: binding, Steps: onlyCountTriggers(run)}
	_, witness, _ = strings.Cut(witness, " ")
	_, columns, _ := strings.Cut(witness, " ")
	return json.Unmarshal([]byte(columns), &t.Varying) == nil &&
		slices.EqualFunc(t.Varying, run, func(v []Varying, step capture.Step) bool { return len(v) == len(step.Changes) }) && t.witness() == witness
}

// onlyCountTriggers returns a copy without the rows that triggers changed. They are not shown,
// so only their number can be held against the write.
func onlyCountTriggers(steps []capture.Step) []capture.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Changes = slices.Clone(steps[i].Changes)
	}
	for _, c := range capture.Changes(steps) {
		if c.Cause == tool.CauseTrigger {
			c.OnlyCount()
		}
	}
	return steps
}

// Decode reads what Encode wrote.
func Decode(evidence []byte) (*Trial, error) {
	t := new(Trial)
	if err := json.UnmarshalRead(flate.NewReader(bytes.NewReader(evidence)), t); err != nil {
		return nil, fmt.Errorf("read a plan's trial: %w", err)
	}
	return t, nil
}

// Encode gives the Evidence of an effect. It is compressed as it is written, so that the rows
// of a large write are not in memory twice.
func (t *Trial) Encode() ([]byte, error) {
	var evidence bytes.Buffer
	w, _ := flate.NewWriter(&evidence, flate.BestSpeed) // the level is valid
	err := errors.Join(json.MarshalWrite(w, t), w.Close())
	return evidence.Bytes(), err
}

// pair finds a change of the trial in another run.
func (t *Trial) pair(step, change int, run []capture.Step) pair {
	p := pair{first: &t.Steps[step].Changes[change], firstClock: t.Steps[step].Clock}
	for i, earlier := range t.Steps[:step] {
		p.copies = p.copies || slices.ContainsFunc(t.Varying[i], func(v Varying) bool { return len(v) > 0 })
		p.afterTriggers = p.afterTriggers || slices.ContainsFunc(earlier.Changes, func(c capture.Change) bool { return c.Cause == tool.CauseTrigger })
	}
	if run != nil {
		p.second, p.secondClock = counterpart(p.first, run[step]), run[step].Clock
	}
	return p
}

func counterpart(c *capture.Change, in capture.Step) *capture.Change {
	for i, other := range in.Changes {
		if other.Table == c.Table && (other.Cause == tool.CauseTrigger) == (c.Cause == tool.CauseTrigger) {
			return &in.Changes[i]
		}
	}
	return nil
}

// comparisons yields one for each change of the trial. run may be nil.
func (t *Trial) comparisons(run []capture.Step) iter.Seq[comparison] {
	return func(yield func(comparison) bool) {
		// A table goes by its columns, as one statement may name it, and another its partition.
		earlier := map[string][]string{}
		for i := range t.Steps {
			for j := range t.Steps[i].Changes {
				p := t.pair(i, j, run)
				table := strings.Join(slices.Sorted(slices.Values(reach.Names(p.first.Columns))), "\x00")
				c := comparison{pair: p, step: i, change: j, varying: p.withClocks(t.Varying[i][j]), earlier: earlier[table]}
				if earlier[table] = slices.Concat(c.earlier, c.varying.all()); !yield(c) {
					return
				}
			}
		}
	}
}

// Tables has each change, with the columns that won't be compared. several numbers the statements.
func (t *Trial) Tables(several bool) (tables []tool.TableChange) {
	for c := range t.comparisons(nil) {
		table := show.Of(c.first).Table()
		for _, column := range table.Columns {
			if slices.Contains(c.varying.all(), column) {
				table.NotCompared = append(table.NotCompared, column)
			}
		}
		if several {
			table.Statement = c.step + 1
		}
		tables = append(tables, table)
	}
	return tables
}

// Differences is nil if a run of the write did what the trial did.
func (t *Trial) Differences(run []capture.Step) []tool.Problem {
	var problems show.Problems
	for c := range t.comparisons(run) {
		c.compare(&problems)
	}
	for i, c := range capture.Changes(run[:len(t.Steps)]) {
		if counterpart(c, t.Steps[i]) == nil {
			comparison{pair: pair{first: withoutRows(*c), second: c}}.compare(&problems)
		}
	}
	if problems.List() == nil {
		t.checkRemainders(run, &problems)
	}
	return problems.List()
}
