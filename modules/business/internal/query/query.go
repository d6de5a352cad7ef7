// Package query finds, counts and totals the published records of a model, on
// either store, also by the fields of the records that they refer to. Package
// rights makes its queries from a call, and so decides who may ask what.
package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/business/internal/model"
	"github.com/gatehouse/gatehouse/modules/business/internal/record"
	"github.com/gatehouse/gatehouse/store"
)

// A Reader is a *store.Store or a *store.Tx.
type Reader interface {
	store.Reader
	Dialect() store.Dialect
}

// A Query picks records. Ties, and a query with no Order, go by id, which is
// the order of creation: backwards if the last Order is.
type Query struct {
	Filters []Filter

	// Each word of Text must be in one of TextIn, in any case. These go through
	// one ref at most.
	Text   string
	TextIn []Path

	Order []Order

	// A Limit of 0 is none.
	Limit, Offset int

	// Meter counts the groups that Aggregate keeps.
	Meter Meter

	// inOrder keeps the store from the index of a select.
	inOrder bool
}

// An Order sorts by a field. Empty values come last in either direction.
type Order struct {
	Path Path
	Desc bool
}

// A Path is a field, after the refs that lead to it from the queried model. Its
// value is empty if one of those is.
type Path []*model.Field

// Field is the one at the end.
func (p Path) Field() *model.Field { return p[len(p)-1] }

// Refs are the fields before the end.
func (p Path) Refs() Path { return slices.Clip(p[:len(p)-1]) }

// String spells the path as callers do: invoice_id.party_id.city.
func (p Path) String() string {
	names := make([]string, len(p))
	for i, f := range p {
		names[i] = f.Name
	}
	return strings.Join(names, ".")
}

func refuse(field, format string, args ...any) error {
	return &record.Refusal{Problems: []tool.Problem{{Field: field, Message: fmt.Sprintf(format, args...)}}}
}
