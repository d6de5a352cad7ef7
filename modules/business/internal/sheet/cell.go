package sheet

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/business/internal/model"
)

var tokenShape = regexp.MustCompile(`^[A-Z][A-Z0-9_]*_[0-9]+$`)

// read turns a cell that is not empty into what Field.Parse takes.
func (c *column) read(cell string, o *Options) (value any, err error) {
	switch c.field.Kind {
	case model.Select:
		return option(c.field.Options, cell), nil
	case model.Bool:
		value, err = truth(cell)
	case model.Number:
		value, err = whole(cell)
	case model.Money:
		value, err = c.money(cell)
	case model.Date:
		value, err = date(cell, o)
	case model.Datetime:
		value, err = datetime(cell, o)
	default:
		return cell, nil
	}
	if err != nil && tokenShape.MatchString(cell) {
		return cell, nil // for the vault to restore, or for Parse to refuse
	}
	return value, err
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

func truth(cell string) (bool, error) {
	switch strings.ToLower(cell) {
	case "true", "t", "yes", "y", "on", "1":
		return true, nil
	case "false", "f", "no", "n", "off", "0":
		return false, nil
	}
	return false, errors.New("must be true or false, yes or no, or 1 or 0")
}
