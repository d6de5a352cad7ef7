package preview

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/modules/business/internal/erasure"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

// An Erasure is all that a write erases, keeps and leaves. It is told in counts and field
// names, as its approver may be unable to read the records, and a plan must not copy them.
type Erasure []*erasure.Finding

// A tally counts the records of which the same is said.
type tally struct {
	model *model.Model
	words string
	count int
}

type tallies []tally

func (ts *tallies) add(m *model.Model, words string) {
	i := slices.IndexFunc(*ts, func(t tally) bool { return t.model.Name == m.Name && t.words == words })
	if i < 0 {
		i, *ts = len(*ts), append(*ts, tally{model: m, words: words})
	}
	(*ts)[i].count++
}

func (ts tallies) sentences() []string {
	all := make([]string, len(ts))
	for i, t := range ts {
		all[i] = humanize.Comma(int64(t.count)) + " " + english.PluralWord(t.count, t.model.Noun(), "") + t.words
	}
	return all
}

// Describe puts it into a person's words.
func (e Erasure) Describe() recordapi.Erasure {
	var erased, kept, untouched tallies
	for _, f := range e {
		switch {
		case f.Fate.Erases():
			erased.add(f.Model, link(f)+": "+english.WordSeries(append(fieldNames(f.Fields), "history"), "and")+".")
		case f.Fate == erasure.Kept:
			kept.add(f.Model, link(f)+": "+f.Rule.Keep)
		case f.Fate == erasure.Uninstalled:
			untouched.add(f.Model, link(f)+": the module "+f.Rule.Links[0].Field.Module.ID+" is not installed. Install it, and erase again.")
		default:
			untouched.add(f.Model, link(f)+": no module says what to erase there.")
		}
		if len(f.Remaining) > 0 {
			untouched.add(f.Model, link(f)+": nothing erases "+english.WordSeries(fieldNames(f.Remaining), "or")+".")
		}
	}
	return recordapi.Erasure{Erased: erased.sentences(), Kept: kept.sentences(), Untouched: untouched.sentences(), Shown: e.digest()}
}

// link says how a record was found.
func link(f *erasure.Finding) string {
	var how string
	switch {
	case f.Fate == erasure.Named:
		return ""
	case f.Rule.FindsCopies():
		var sources []*model.Field
		for _, l := range f.Rule.Links {
			sources = append(sources, l.Source)
		}
		how = "with the " + f.Rule.Of.Noun() + "'s " + english.WordSeries(fieldNames(sources), "and")
	default:
		how = "linked to the " + f.Rule.Of.Noun()
	}
	switch f.Fate {
	case erasure.Detached:
		return " last " + how
	case erasure.Moved:
		return " formerly " + how
	case erasure.Deleted, erasure.UnruledDeleted:
		return " " + how + ", since deleted"
	default:
		return " " + how
	}
}

func fieldNames(fields []*model.Field) (names []string) {
	for _, f := range fields {
		names = append(names, strings.ToLower(f.Label()))
	}
	return names
}

// digest is the same while the same happens to the same records. Those that the write
// itself erased are in its Proof.
func (e Erasure) digest() string {
	h := sha256.New()
	for _, f := range e {
		if f.Fate != erasure.Named {
			fmt.Fprintln(h, f.Model.Name, f.ID, f.Fate, fieldNames(f.Fields))
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// witnessMark parts the witness of a Proof from that of an Erasure.
const witnessMark = "+"

// witness is empty for a write that reaches no other record, as in stored plans.
func (e Erasure) witness() string {
	if !slices.ContainsFunc(e, func(f *erasure.Finding) bool { return f.Fate != erasure.Named }) {
		return ""
	}
	return e.digest()
}

// AddTo completes the effect of the write's own changes.
func (e Erasure) AddTo(effect *tool.Effect) {
	words, lines := e.Describe(), []string{effect.Warning}
	for i, sentences := range [][]string{words.Erased, words.Kept, words.Untouched} {
		for _, sentence := range sentences {
			lines = append(lines, []string{"Erases ", "Keeps ", "Leaves untouched "}[i]+sentence)
		}
	}
	effect.Warning = strings.TrimSpace(strings.Join(lines, "\n"))

	var written tallies
	for _, f := range e {
		if f.Fate.Erases() && f.Fate != erasure.Named {
			written.add(f.Model, "")
		}
	}
	for _, t := range written {
		effect.Tables = append(effect.Tables, tool.TableChange{Table: t.model.Name, Cause: tool.CauseCascade, Updated: int64(t.count), Note: "The values that it erases are not copied here."})
		if effect.RowCount != nil {
			effect.RowCount = new(*effect.RowCount + int64(t.count))
		}
	}
	if w := e.witness(); w != "" {
		effect.Witness, effect.FormerWitness = effect.Witness+witnessMark+w, ""
	}
}

const otherRecords = "the records that the erase reaches have changed since they were shown"

// Check gives a conflict unless the write, of which own is the Proof, is the one that was approved.
func (e Erasure) Check(own Proof, a tool.Approval) error {
	var shown string
	a.Witness, shown, _ = strings.Cut(a.Witness, witnessMark)
	if err := own.Check(&a); err != nil || shown == e.witness() {
		return err
	}
	return &tool.Error{Class: tool.ClassConflict, Problems: []tool.Problem{{Message: otherRecords}}, Message: otherRecords + ": reject the plan, and have it proposed again"}
}

// CheckShown is Check for a person's own write. shown is that of Describe, or empty.
func (e Erasure) CheckShown(shown string) error {
	if shown == "" || shown == e.digest() {
		return nil
	}
	return &tool.Error{Class: tool.ClassConflict, Problems: []tool.Problem{{Message: otherRecords}}, Message: otherRecords + ": read the preview again"}
}
