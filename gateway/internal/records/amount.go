package records

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gatehouse/gatehouse/gateway/tool/recordapi"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
)

// hiddenCurrency stands for one that the person may not read. Its decimals are
// unknown too, so its amounts are shown and typed as they are stored.
const hiddenCurrency = "smallest units"

// currency is that of a money field in a record which addCurrencies has seen.
func (f *Field) currency(r record) string {
	if f.Kind != recordapi.Money {
		return ""
	}
	if _, known := r[f.Currency]; !known && f.Currency != "" {
		return hiddenCurrency
	}
	return cmp.Or(r.text(f.Currency), f.companyCurrency)
}

// addCurrencies puts into each record, under its path, each currency that lies
// behind a ref.
func (cl *Client) addCurrencies(ctx context.Context, m *Model, found []record) (err error) {
	for _, f := range m.Fields {
		err = cmp.Or(err, cl.follow(ctx, m, f.Currency, found))
	}
	return err
}

// addRecordCurrencies is addCurrencies for a record and its lines.
func (cl *Client) addRecordCurrencies(ctx context.Context, m *Model, r record) error {
	err := cl.addCurrencies(ctx, m, []record{r})
	if lines := cl.Model(m.Lines); lines != nil {
		for _, line := range r.lines() {
			lines.inherit(line, r)
		}
		err = cmp.Or(err, cl.addCurrencies(ctx, lines, r.lines()))
	}
	return err
}

// follow gives the records that lack it the value at a path, with one call for
// each ref on the way. It leaves out a value that the person may not read.
func (cl *Client) follow(ctx context.Context, m *Model, path string, found []record) error {
	first, rest, throughRef := strings.Cut(path, ".")
	ref := m.field(first)
	if !throughRef || ref == nil || ref.Secret() {
		return nil
	}
	var lacking []record
	var ids []string
	for _, r := range found {
		if _, has := r[path]; !has && r[first] == nil {
			r[path] = nil
		} else if !has {
			lacking, ids = append(lacking, r), append(ids, r.text(first))
		}
	}
	to := cl.Model(ref.To)
	if to == nil || len(ids) == 0 {
		return nil
	}
	targets, err := cl.findByID(ctx, to, ids)
	err = cmp.Or(err, cl.follow(ctx, to, rest, targets))
	values := map[string]any{}
	for _, t := range targets {
		if v, has := t[rest]; has {
			values[t.id()] = v
		}
	}
	for _, r := range lacking {
		if v, has := values[r.text(first)]; has {
			r[path] = v
		}
	}
	return err
}

// inherit gives a line the currencies that are its record's own, which saves a
// call, and is right for a record as it once stood.
func (m *Model) inherit(line, parent record) {
	for _, f := range m.Fields {
		if rest, ok := strings.CutPrefix(f.Currency, m.Parent+"."); ok {
			if v, has := parent[rest]; has {
				line[f.Currency] = v
			}
		}
	}
}

// markCurrencies finds the fields that hold the company's currency or an amount's. An
// action's input counts if it has the name of one.
func (cl *Client) markCurrencies() {
	names := map[string]bool{}
	for _, m := range cl.models() {
		for _, f := range m.Fields {
			code := f
			if f.Provides != "currency" {
				code = cl.fieldAt(m, f.Currency)
			}
			if code != nil {
				code.holdsCurrency, names[code.Name] = true, true
			}
		}
	}
	for _, m := range cl.models() {
		for _, a := range m.Actions {
			for _, in := range a.Inputs {
				in.holdsCurrency = names[in.Name]
			}
		}
	}
}

// fieldAt is the model's own field at the end of a path, of which Reach gives a copy.
func (cl *Client) fieldAt(m *Model, path string) *Field {
	if m == nil {
		return nil
	}
	first, rest, throughRef := strings.Cut(path, ".")
	f := m.field(first)
	if f != nil && throughRef {
		return cl.fieldAt(cl.Model(f.To), rest)
	}
	return f
}

// setsCurrency reports whether the field decides the currency of any amount.
func (cl *Client) setsCurrency(m *Model, field *Field) bool {
	for _, from := range cl.models() {
		for _, f := range from.Fields {
			at := from
			for name := range strings.SplitSeq(f.Currency, ".") {
				if at == nil || at.field(name) == nil {
					break
				}
				if at == m && name == field.Name {
					return true
				}
				at = cl.Model(at.field(name).To)
			}
		}
	}
	return false
}

// figure spells a number as people read it, without its Unit.
func (f *Field) figure(n json.Number, currency string) string {
	minor, err := n.Int64()
	switch {
	case f.Percent:
		return written.AsPercent(n)
	case f.Kind != recordapi.Money || err != nil:
		return n.String()
	case currency == hiddenCurrency:
		return humanize.Comma(minor)
	default:
		return written.AmountIn(minor, currency)
	}
}

// bareFigure has no thousands separator, so that it reads back the same.
func (f *Field) bareFigure(r record) string {
	n, ok := r[f.Name].(json.Number)
	if !ok {
		return ""
	}
	return strings.ReplaceAll(f.figure(n, f.currency(r)), ",", "")
}

func (f *Field) withUnit(figure, currency string) string {
	switch {
	case f.Percent:
		return figure + "%"
	case currency != "":
		return figure + " " + currency
	default:
		return figure
	}
}

// parseNumber takes an amount also with its currency's code, as a page shows it.
func (f *Field) parseNumber(typed, currency string) (any, error) {
	switch {
	case f.Percent:
		return f.parsePercent(typed)
	case f.Kind == recordapi.Decimal:
		return written.Decimal(typed)
	case f.Kind == recordapi.Number, currency == hiddenCurrency:
		return written.Whole(typed)
	}
	if figure, code, ok := strings.Cut(typed, " "); ok && strings.EqualFold(code, currency) {
		typed = figure
	}
	amount, sign, err := written.MoneyIn(typed, currency)
	if sign != "" && !written.IsSignOf(sign, currency) {
		err = errors.New("has the sign of another currency than " + currency + ": convert it, or change the currency")
	}
	return amount, err
}

func (f *Field) parsePercent(typed string) (json.Number, error) {
	points, err := written.Percent(typed)
	if err == nil && f.Kind == recordapi.Number && strings.Contains(points.String(), ".") {
		err = errors.New("takes at most two decimals: round it")
	}
	return points, err
}
