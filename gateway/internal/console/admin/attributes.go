package admin

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// blankAttributeRows is how many attributes one saving can add.
const blankAttributeRows = 2

// An attributeRow is a line of the form, which may be blank or wrong.
type attributeRow struct{ Name, Value string }

// Multiline values need a textarea, as a browser drops the line ends of an input.
func (r attributeRow) Multiline() bool { return strings.ContainsAny(r.Value, "\r\n") }

func attributeRows(attributes map[string]string) (rows []attributeRow) {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		rows = append(rows, attributeRow{name, attributes[name]})
	}
	return append(rows, make([]attributeRow, blankAttributeRows)...)
}

// HeldAttributes lets a form say which attributes it started from.
func (a account) HeldAttributes() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", a.Attributes)))
}

// readAttributes puts the form's rows on the page. It refuses a form that started from
// other attributes, which could hand back one that was changed since.
func readAttributes(v *page.Visit, data *userPage) error {
	names, values := v.Request.PostForm["attribute"], v.Request.PostForm["value"]
	switch {
	case data.State == identity.Offboarded:
		return page.NewError(http.StatusConflict, data.Name+" is offboarded, so no attributes were saved.")
	case v.Field("held") != data.HeldAttributes():
		return page.NewError(http.StatusConflict, "These attributes were changed after you opened the page, so nothing was saved. They are shown as they are now.")
	case len(names) != len(values):
		return page.NewError(http.StatusBadRequest, "The form could not be read.")
	}
	data.AttributeRows = make([]attributeRow, len(names))
	for i, name := range names {
		row := attributeRow{strings.TrimSpace(name), page.UnixLineEnds(values[i])}
		// A browser rewrites every line end, also in a value that nobody touched.
		if held := data.Attributes[row.Name]; strings.ReplaceAll(page.UnixLineEnds(held), "\r", "\n") == row.Value {
			row.Value = held
		}
		data.AttributeRows[i] = row
	}
	return nil
}

func attributesOf(rows []attributeRow) (map[string]string, error) {
	attributes := map[string]string{}
	for _, row := range rows {
		switch {
		case row.Value == "":
		case row.Name == "":
			return nil, page.NewError(http.StatusBadRequest, "A value has no name, so nothing was saved. To remove an attribute, empty its value.")
		case attributes[row.Name] != "":
			return nil, page.NewError(http.StatusBadRequest, "Two rows are named `"+row.Name+"`, so nothing was saved. For several values, write one list, such as `{1,2}`.")
		default:
			attributes[row.Name] = row.Value
		}
	}
	return attributes, nil
}

func (p Pages) refillAttributes(v *page.Visit) error { return p.refillUser(v, readAttributes) }

// setAttributes goes through no tool, so that no agent can even propose it.
func (p Pages) setAttributes(v *page.Visit) error {
	data, err := p.loadUserPage(v)
	if err != nil {
		return err
	}
	if err := readAttributes(v, data); err != nil {
		return v.RenderAgain(err, data)
	}
	attributes, err := attributesOf(data.AttributeRows)
	if err == nil {
		err = p.writeAsAdmin(v, func(tx *store.Tx) error { return p.Identity.SetAttributes(v.Ctx, tx, v.User(), data.Name, attributes) })
	}
	if err != nil {
		return v.RenderAgain(err, data)
	}
	return v.RedirectWithNotice(data.Path(), "The attributes are saved. They apply from the next call on.")
}
