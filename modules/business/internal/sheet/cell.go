package sheet

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/gateway/tool/csvfile"
	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

var tokenShape = regexp.MustCompile(`^[A-Z][A-Z0-9_]*_[0-9]+$`)

// fill gives the row the value of the column's cell, after that of the columns joined before it.
func (c *column) fill(row *Row, o *Options) error {
	cell, t := row.Source.Cell(c.index)
	if kind := c.field.Kind; kind == model.Text || kind == model.Longtext || kind == model.Ref {
		cell = cmp.Or(t.Shown, cell)
	}
	switch {
	case cell == "":
		return nil
	case t.Fault != "":
		return errors.New(t.Fault)
	case c.field.Kind == model.Money && !c.minor && len(c.field.Currency) > 0 && !tokenShape.MatchString(cell):
		row.Amounts = append(row.Amounts, c.amount(cell, t))
		return nil
	case c.code && row.Values[c.field.Name] == nil && !tokenShape.MatchString(cell):
		return c.fillCurrency(row, cell, o)
	}
	value, err := c.read(cell, t, o)
	if err != nil && tokenShape.MatchString(cell) {
		value, err = cell, nil // for the vault to restore, or for Parse to refuse
	}
	if earlier, joined := row.Values[c.field.Name].(string); joined {
		value = earlier + " " + cell
	}
	if err == nil {
		row.Values[c.field.Name] = value
	}
	return err
}

func (c *column) fillCurrency(row *Row, cell string, o *Options) error {
	code, sign, err := readCurrency(cell, o.Advice)
	hasRule := func(a model.Assert) bool { return a.Field == c.field }
	if err != nil && slices.ContainsFunc(c.field.Model.Asserts, hasRule) {
		return err
	} else if err != nil { // the module takes any text
		code = cell
	}
	if sign != "" {
		code, row.Signs = sign.Code(o.Locale.Currency), append(row.Signs, SignCell{c.field, sign})
	}
	row.Values[c.field.Name] = code
	return nil
}

// read turns a cell that is not empty into what Field.Parse takes.
func (c *column) read(cell string, t csvfile.CellType, o *Options) (any, error) {
	calendar := written.Calendar{Order: o.DateOrder, Advice: o.Advice.DateOrder}
	if c.field.Percent() {
		return c.rate(cell, t)
	}
	switch c.field.Kind {
	case model.Select:
		return option(c.field.Options, cell), nil
	case model.Bool:
		return parseBool(cell)
	case model.Number:
		return written.Whole(exact(cell, t))
	case model.Decimal:
		return readDecimal(exact(cell, t))
	case model.Money:
		return c.amount(cell, t).read(Currency{o.Locale.Currency, o.Locale.CurrencyChosen})
	case model.Date:
		return calendar.Date(cell)
	case model.Datetime:
		if t.Time {
			return localTime(cell, cmp.Or(o.Locale.Zone, time.UTC))
		}
		return calendar.Datetime(cell)
	}
	return cell, nil
}

// exact spells a workbook's number so that it has one reading.
func exact(cell string, t csvfile.CellType) string {
	if t.Number {
		return csvfile.Unambiguous(cell)
	}
	return cell
}

func readDecimal(cell string) (json.Number, error) {
	if written.Ambiguous(cell) {
		return "", errors.New("is ambiguous, as its separator may mark thousands or decimals: write thousands without a separator, or add a zero after the decimals")
	}
	return written.Decimal(cell)
}

// rate gives basis points. A bare number is refused where its unit is in doubt.
func (c *column) rate(cell string, t csvfile.CellType) (json.Number, error) {
	signed := strings.Contains(cell, "%")
	if c.basis && !signed {
		return readDecimal(exact(cell, t))
	}
	points, err := written.Percent(exact(cell, t))
	if err != nil || signed {
		return points, err
	}
	switch n, _ := points.Float64(); {
	case math.Abs(n) > 100*100:
		return "", errors.New("is over 100, so it may be in basis points: write a percentage such as 19%, or end the header with (basis points)")
	case n != 0 && math.Abs(n) < 100 && !strings.Contains(c.header, "%") && !strings.HasSuffix(csvfile.Key(c.header), "percent"):
		return "", errors.New("is below 1, so it may be a fraction or a percentage: write it with its sign, as in 19% or 0.5%, or end the header with %")
	}
	return points, nil
}

// localTime reads a workbook's date or time, which can't have a zone of its own.
func localTime(cell string, zone *time.Location) (string, error) {
	t, err := time.ParseInLocation(time.DateTime[:min(len(cell), len(time.DateTime))], cell, zone)
	if err != nil {
		return "", errors.New("must be a date and a time of the calendar")
	}
	return t.UTC().Format(time.RFC3339), nil
}

// option gives the one option that the cell spells, or else the cell.
func option(options []string, cell string) string {
	words := func(s string) string {
		return strings.Join(strings.Fields(strings.ReplaceAll(s, "_", " ")), " ")
	}
	spelled := func(o string) bool { return strings.EqualFold(words(o), words(cell)) }
	if i := slices.IndexFunc(options, spelled); i >= 0 && !slices.ContainsFunc(options[i+1:], spelled) {
		return options[i]
	}
	return cell
}

func parseBool(cell string) (bool, error) {
	switch strings.ToLower(cell) {
	case "true", "t", "yes", "y", "on", "1":
		return true, nil
	case "false", "f", "no", "n", "off", "0":
		return false, nil
	}
	return false, errors.New("must be true or false, yes or no, or 1 or 0")
}
