package preview

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/modules/business/internal/rights"
)

// maxDifferences bounds what one conflict names.
const maxDifferences = 20

// A Proof is what one try of a write did, in a form that another try can be held to.
type Proof struct {
	d *Describer

	// base leaves out dates, times and other records' currencies, and witness adds them. Neither
	// has a restricted value: whether a retry finds its plan would confirm a guess at it.
	base, witness string

	evidence evidence
}

// evidence has all that is compared, by which a conflict can say what differs.
type evidence struct {
	Revision string
	Records  []facts
}

// facts are those of one change. ID and Version are empty for a new record.
type facts struct {
	Model   string
	Verb    tool.Verb
	ID      string `json:",omitempty"`
	Version int64  `json:",omitempty"`

	// Values has a digest of each that the record is left with, and Clock has
	// Writer.FromClock of some. Both go by field name.
	Values map[string]string `json:",omitempty"`
	Clock  map[string]string `json:",omitempty"`

	// Currency has that of each amount which takes it from a record that is not written.
	Currency map[string]string `json:",omitempty"`
}

// Proof takes the Writer of the changes, which must have traced the clock, and the
// Witness that Effect gave, if it was called.
func (d *Describer) Proof(set *model.Set, w *record.Writer, names string) Proof {
	p := Proof{d: d, base: names + baseWitness(set, d.changes), evidence: evidence{Revision: set.Revision}}
	beyondBase := sha256.New()
	for _, c := range d.changes {
		of := facts{Model: c.Model.Name, Verb: c.Verb(), Values: map[string]string{}, Clock: map[string]string{}, Currency: map[string]string{}}
		of.ID, _ = c.Before[model.ID].(string)
		of.Version, _ = c.Before[model.Version].(int64)
		for _, f := range c.Model.Fields {
			v := c.After[f.Name]
			if v == nil || f.Kind == model.Sequence || d.created[v] {
				continue
			}
			digest := sha256.Sum256([]byte(f.Encode(v)))
			of.Values[f.Name] = base64.RawStdEncoding.EncodeToString(digest[:16])
			if fromClock := w.FromClock(f, v); fromClock != "" {
				of.Clock[f.Name], v = fromClock, fromClock
			}
			varies := f.Kind == model.Date || f.Kind == model.Datetime
			if f.Kind == model.Money {
				if v, varies = d.currency(f, c.After, after); varies {
					of.Currency[f.Name] = v.(string)
				}
			}
			if varies && !rights.Restricted(f) {
				fmt.Fprintln(beyondBase, len(p.evidence.Records), f.Name, v)
			}
		}
		p.evidence.Records = append(p.evidence.Records, of)
	}
	p.witness = fmt.Sprintf("%s.%x", p.base, beyondBase.Sum(nil))
	return p
}

// AddTo gives an effect its witnesses and its evidence.
func (p Proof) AddTo(e *tool.Effect) {
	e.Witness, e.FormerWitness = p.witness, p.base
	e.Evidence, _ = json.Marshal(p.evidence) // it always encodes
}

// Check gives a conflict unless the write is the one that was approved. A plan
// without evidence is held to its witness alone.
func (p Proof) Check(a *tool.Approval) error {
	same := a.Witness == p.witness || a.Witness == p.base
	var problems []tool.Problem
	if a.Effect != nil && len(a.Effect.Evidence) > 0 {
		var shown evidence
		if err := json.Unmarshal(a.Effect.Evidence, &shown); err != nil {
			return err
		}
		problems = p.differences(shown)
		if len(problems) == 0 && !strings.HasPrefix(a.Witness, p.base+".") {
			problems = []tool.Problem{{Message: "a record that the plan names has another name now"}}
		}
		same = len(problems) == 0
	}
	if same {
		return nil
	}
	return &tool.Error{Class: tool.ClassConflict, Problems: problems, Message: "the records have changed since the plan was made: reject it, and have it proposed again"}
}

func (p Proof) differences(shown evidence) (problems []tool.Problem) {
	now := p.evidence
	if shown.Revision != now.Revision {
		return []tool.Problem{{Message: "a module was installed, upgraded or uninstalled since"}}
	}
	report := func(format string, args ...any) {
		if len(problems) < maxDifferences {
			problems = append(problems, tool.Problem{Message: fmt.Sprintf(format, args...)})
		}
	}
	for i, c := range p.d.changes[:min(len(now.Records), len(shown.Records))] {
		was, is := shown.Records[i], now.Records[i]
		if was.Model != is.Model || was.Verb != is.Verb || was.ID != is.ID {
			report("it would now write other records, such as %s", p.d.title(c.Model, subject(c)))
			return problems
		}
		if was.Version != is.Version {
			report("%s was changed since", p.d.title(c.Model, subject(c)))
		}
		for _, f := range c.Model.Fields {
			same := was.Values[f.Name] == is.Values[f.Name] || is.Clock[f.Name] != "" && was.Clock[f.Name] == is.Clock[f.Name]
			if code, known := was.Currency[f.Name]; same && (!known || code == is.Currency[f.Name]) {
				continue
			}
			report("%s of %s would now be %s", f.Label(), p.d.title(c.Model, subject(c)), p.spell(c, f))
		}
	}
	if len(now.Records) != len(shown.Records) {
		count := tool.Problem{Message: fmt.Sprintf("the number of records that it writes would now be %d, not %d", len(now.Records), len(shown.Records))}
		return slices.Insert(problems, 0, count)
	}
	return problems
}

func (p Proof) spell(c record.Change, f *model.Field) string {
	v := c.After[f.Name]
	switch {
	case rights.Restricted(f), p.d.isForeign(c) && v == c.Before[f.Name]:
		return "another value"
	case v == nil:
		return "empty"
	}
	return "“" + model.Truncate(p.d.After(f, c.After), model.ShownName) + "”"
}
