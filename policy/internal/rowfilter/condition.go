// Package rowfilter reads the condition of a row filter, and binds its names to one
// catalog. Package mask writes the result into statements.
package rowfilter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

var (
	attributeName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,62}$`)
	capital       = regexp.MustCompile(`[A-Z]`)
)

// IsAttributeName holds for a name that a person's attribute can have.
func IsAttributeName(name string) bool { return attributeName.MatchString(name) }

// Setting is where a statement finds an attribute. Postgres ignores the case of a setting's name.
func Setting(attribute string) string {
	return "gatehouse.attribute_" + strings.ToLower(capital.ReplaceAllString(attribute, "$$$0"))
}

// A Condition is the text of a filter, which is one expression.
type Condition struct {
	Text string
	// Attributes are those that it reads, sorted.
	Attributes []string
	// Reads has the relations that it names, as they are written.
	Reads []lineage.Name
}

// Parse checks all that needs no catalog. An error is worded for the operator.
func Parse(text string) (Condition, error) {
	statement, err := syntax.Parse("SELECT WHERE " + text)
	if err != nil {
		// Its position would count the words in front.
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "the statement is not valid PostgreSQL: "), " (character ")
		return Condition{}, errors.New(cause)
	}
	query := statement.Tree.GetSelectStmt()
	_, err = syntax.Parse("SELECT WHERE (" + text + "\n)")
	if err != nil || !proto.Equal(query, &pg.SelectStmt{WhereClause: query.WhereClause, LimitOption: query.LimitOption, Op: query.Op}) {
		return Condition{}, errors.New("it must be one condition, as after WHERE")
	} else if len(statement.Parameters()) > 0 {
		return Condition{}, errors.New("it can have no parameter; write attribute('name') for a person's attribute")
	}
	u, c := usage.Of(statement), Condition{Text: text}
	if u.Writes() {
		return Condition{}, errors.New("it must not change or lock rows")
	}
	for _, r := range u.Relations {
		c.Reads = append(c.Reads, lineage.Name{Schema: r.Node.Schemaname, Name: r.Node.Relname})
	}
	_, c.Attributes, err = attributeEdits(statement)
	return c, err
}

// attributeEdits has each attribute('name') read its setting, so that no value is ever part of a text.
func attributeEdits(statement *syntax.Statement) (edits []syntax.Edit, names []string, err error) {
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		call, ok := message.(*pg.FuncCall)
		if !ok || len(call.Funcname) != 1 || call.Funcname[0].GetString_().GetSval() != "attribute" {
			syntax.Children(message, visit)
			return
		}
		var name string
		if len(call.Args) == 1 {
			name = call.Args[0].GetAConst().GetSval().GetSval()
		}
		if !IsAttributeName(name) {
			err = errors.New("attribute takes one name in single quotes, of letters, digits and `_`, as in attribute('store')")
			return
		}
		names = append(names, name)
		edits = append(edits, syntax.Edit{
			Start: int(call.Location), End: statement.CallEnd(call), Text: fmt.Sprintf(" pg_catalog.current_setting(%s)", sqlquote.Literal(Setting(name))),
		})
	}
	visit(statement.Tree)
	slices.Sort(names)
	return edits, slices.Compact(names), err
}
