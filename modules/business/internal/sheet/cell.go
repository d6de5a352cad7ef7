package sheet

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool/written"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

var tokenShape = regexp.MustCompile(`^[A-Z][A-Z0-9_]*_[0-9]+$`)

// read turns a cell that is not empty into what Field.Parse takes.
func (c *column) read(cell string, o *Options) (value any, err error) {
	calendar := written.Calendar{Order: o.DateOrder, Advice: o.Advice.DateOrder}
	switch c.field.Kind {
	case model.Select:
		return option(c.field.Options, cell), nil
	case model.Bool:
		value, err = parseBool(cell)
	case model.Number:
		value, err = written.Whole(cell)
	case model.Money:
		value, err = c.money(cell)
	case model.Date:
		value, err = calendar.Date(cell)
	case model.Datetime:
		value, err = calendar.Datetime(cell)
	default:
		return cell, nil
	}
	if err != nil && tokenShape.MatchString(cell) {
		return cell, nil // for the vault to restore, or for Parse to refuse
	}
	return value, err
}

func (c *column) money(cell string) (int64, error) {
	amount, currency, err := written.Money(cell, c.minor)
	switch {
	case err != nil:
		return 0, err
	case c.currency == "":
		c.currency = currency
	case currency != "" && currency != c.currency:
		return 0, errors.New("has another currency sign than the rows above: convert it, or remove the signs")
	}
	return amount, nil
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
