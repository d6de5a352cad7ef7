package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
)

// mixedCurrency stands for the currencies of several records that differ.
const mixedCurrency = "mixed"

// A denomination is the currency that an input's amount is read in.
type denomination struct {
	code string

	// source is the input that decides it, if any does.
	source *Input

	// undecided says that the source is a ref which has yet to be chosen.
	undecided bool
}

// A scope is where a path starts: the inputs of a record or a line, and for its
// other fields what is stored.
type scope struct {
	model  *Model
	inputs []*Input
	stored []record
	parent *scope
}

// A denominator finds the currencies that one form will save.
type denominator struct {
	cl *Client

	// behindRefs saves asking again for each line. Its key is a ref's target, with the rest of the path.
	behindRefs map[[3]string]string
}

// denominate gives each amount of a form its currency.
func (cl *Client) denominate(ctx context.Context, f *Form) error {
	top := &scope{model: cmp.Or(f.subjectModel, f.Model), inputs: f.Inputs, stored: f.subjects}
	if f.ID != "" && top.stored == nil && (cl.hasFixedCurrency(f.Model) || cl.hasFixedCurrency(cl.Model(f.Model.Lines))) {
		s, err := cl.get(ctx, f.Model, arguments{"id": f.ID})
		if err == nil {
			top.stored = []record{s.Value}
		} else if !errors.Is(err, ErrNotFound) { // which a save will tell
			return err
		}
	}
	scopes := []*scope{top}
	for _, line := range f.Lines {
		s := &scope{model: cl.Model(f.Model.Lines), inputs: line.Inputs, parent: top}
		for _, r := range top.stored {
			s.stored = slices.DeleteFunc(r.lines(), func(l record) bool { return l.id() != line.ID })
		}
		scopes = append(scopes, s)
	}
	d := denominator{cl, map[[3]string]string{}}
	for _, s := range scopes {
		for _, in := range s.inputs {
			if !in.isAmount() {
				continue
			}
			var err error
			if in.currency, err = d.at(ctx, s, in.Currency, in); err != nil {
				return err
			}
			if in.currency.source != nil {
				in.currency.source.SetsCurrency = true
			}
		}
	}
	return nil
}

// hasFixedCurrency reports whether a currency depends on a field that no form has.
func (cl *Client) hasFixedCurrency(m *Model) bool {
	return m != nil && slices.ContainsFunc(m.Fields, func(f *Field) bool { return f.ReadOnly && cl.setsCurrency(m, f) })
}

// at follows a path for an amount.
func (d denominator) at(ctx context.Context, s *scope, path string, amount *Input) (denomination, error) {
	first, rest, _ := strings.Cut(path, ".")
	f, in := s.model.field(first), (*Input)(nil)
	if i := slices.IndexFunc(s.inputs, func(in *Input) bool { return in.Name == first }); i >= 0 {
		f, in = s.inputs[i].Field, s.inputs[i]
	}
	value := ""
	switch {
	case path == "":
		return denomination{code: d.cl.Locale.Currency}, nil
	case s.parent != nil && first == s.model.Parent:
		return d.at(ctx, s.parent, rest, amount)
	case f == nil || f.Secret():
		return denomination{code: hiddenCurrency}, nil
	case in == nil && len(s.stored) > 0:
		return d.ofRecords(ctx, s.model, path, s.stored)
	case in != nil && (in.Stored || !in.blank()):
		value = strings.TrimSpace(in.Value)
	case f.Default != nil:
		value = fmt.Sprint(f.Default)
	case f.HasDefault && in != nil && rest == "":
		// Only the command could work the default out, so the form chooses in plain
		// sight. A line that is blank must stay so.
		if value = d.cl.Locale.Currency; s.parent == nil || !amount.blank() {
			in.Value = value
		}
	case f.HasDefault, f.ReadOnly: // which only the command can work out
		return denomination{code: hiddenCurrency}, nil
	}
	if rest == "" || value == "" {
		return denomination{code: cmp.Or(strings.ToUpper(value), d.cl.Locale.Currency), source: in, undecided: rest != "" && f.Required}, nil
	}
	key := [3]string{f.To, refID(value), rest}
	if d.behindRefs[key] == "" {
		found, err := d.ofRecords(ctx, &Model{Fields: []*Field{f}}, path, []record{{first: refID(value)}})
		if _, refused := errors.AsType[*Refusal](err); err != nil && !refused { // as for what is no id, which a save will tell
			return found, err
		}
		d.behindRefs[key] = found.code
	}
	code := d.behindRefs[key]
	return denomination{code: code, source: in, undecided: code == hiddenCurrency && d.cl.Reach(d.cl.Model(f.To), rest) != nil}, nil
}

func (d denominator) ofRecords(ctx context.Context, m *Model, path string, stored []record) (denomination, error) {
	err := d.cl.follow(ctx, m, path, stored)
	amount := &Field{Field: recordapi.Field{Kind: recordapi.Money, Currency: path}, companyCurrency: d.cl.Locale.Currency}
	code := amount.currency(stored[0])
	if slices.ContainsFunc(stored, func(r record) bool { return amount.currency(r) != code }) {
		code = mixedCurrency
	}
	return denomination{code: code}, err
}

func (in *Input) isAmount() bool { return in.Kind == recordapi.Money }

// Unit stands beside the input: a currency's code, or the percent sign.
func (in *Input) Unit() string {
	switch {
	case in.Percent:
		return "%"
	case in.currency.undecided, in.currency.code == mixedCurrency:
		return ""
	default:
		return in.currency.code
	}
}

// UnitSource is the input that decides an amount's currency, or nil.
func (in *Input) UnitSource() *Input { return in.currency.source }

// changedCurrency reports whether the amount is now in another currency than Was is.
func (in *Input) changedCurrency() bool {
	return in.Stored && !in.blank() && in.wasCurrency != "" && in.wasCurrency != in.currency.code
}

// redenominated reports whether this form's change of currency would make the
// stored amount another figure, so that the figure must be sent again.
func (in *Input) redenominated() bool {
	source := in.currency.source
	return in.changedCurrency() && source != nil && source.touched() && written.Decimals(in.wasCurrency) != written.Decimals(in.currency.code)
}

// meant is the Value to read. An untouched 1.500 KWD is one and a half, also
// where its new currency would take the point for a thousands separator.
func (in *Input) meant() string {
	if in.isAmount() && in.Value == in.Was {
		return csvfile.Unambiguous(in.Value)
	}
	return in.Value
}

// checkCurrency marks an amount that was typed for another currency than it
// would be saved in. Once that has been said, it can be saved.
func (in *Input) checkCurrency() {
	switch source := in.currency.source; {
	case in.currency.code == mixedCurrency && !in.blank():
		in.Error = "can't be one amount for records in different currencies: tick those of one currency"
	case in.changedCurrency() && in.touched() && (source == nil || !source.touched()):
		in.Error = cmp.Or(in.Error, in.outdatedCurrency(in.currency.code))
		in.wasCurrency = in.currency.code
	}
}

func (in *Input) outdatedCurrency(now string) string {
	return "was typed in " + in.wasCurrency + ", but someone else has changed the currency to " + now + ": check it"
}
