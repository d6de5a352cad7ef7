package mask

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// A value that meets the real values of a Token column may be a token, which its sender
// can't read. So it reaches Postgres as a setting, which neither the statement nor its plan
// can show. The constant or the parameter itself keeps what was sent.

const maxOperands = 1000

var errManyOperands = fmt.Errorf("it has over %d values for columns with the mask token; split it up", maxOperands)

// An Operand is a constant or a parameter that is compared with the real values of a
// column, or stored among them.
type Operand struct {
	// Setting must hold it when the statement runs, with each token restored.
	Setting string
	// Texts has one, unless it is a List. The setting is then an array.
	Texts []string
	List  bool
	// Stored is the column that it is written to, if it is.
	Stored string
}

// Operands are those of a statement.
type Operands struct {
	List []Operand
	// ReadsParams says that other parameters could have given other SQL.
	ReadsParams bool

	settings map[string]string
	count    int
	// taken has the places of their constants, and the numbers of their parameters, as negatives.
	taken map[int32]bool
}

// A given is the value of a constant or a parameter.
type given struct {
	node *pg.Node
	Operand
	null bool
}

// given returns false for a value that is no text. A parameter that is not known counts as one.
func (r *rewriter) given(node *pg.Node, list bool) (g given, ok bool) {
	g = given{node: node, Operand: Operand{List: list}}
	var value any = ""
	switch n := int(node.GetParamRef().GetNumber()); {
	case node.GetParamRef() != nil:
		if r.Operands.ReadsParams = true; n >= 1 && n <= len(r.params) {
			value = r.params[n-1]
		}
	case node.GetAConst().GetIsnull():
		value = nil
	case node.GetAConst().GetSval() != nil:
		value = node.GetAConst().GetSval().Sval
	default:
		return g, false
	}
	items, isList := value.([]any)
	switch text, isText := value.(string); {
	case value == nil:
		g.null = true
		return g, true
	case list && isText:
		g.Texts, ok = plainItems(text)
		return g, ok
	case list != isList:
		return g, false
	case !list:
		items = []any{value}
	}
	for _, item := range items {
		switch item := item.(type) {
		case string:
			g.Texts = append(g.Texts, item)
		case json.Number:
			g.Texts = append(g.Texts, item.String())
		default:
			return g, false
		}
	}
	return g, true
}

// plainItems reads the text of an array, unless an item is NULL or needs its quotes.
func plainItems(array string) (items []string, ok bool) {
	inner := strings.TrimSuffix(strings.TrimPrefix(array, "{"), "}")
	if array != "" && len(inner) != len(array)-len("{}") {
		return nil, false
	} else if inner == "" {
		return nil, true
	}
	for item := range strings.SplitSeq(inner, ",") {
		if item = strings.TrimSpace(item); len(item) > 2 && item[0] == '"' && item[len(item)-1] == '"' {
			item = item[1 : len(item)-1]
		}
		if item == "" || strings.ContainsAny(item, `"\{}`) || strings.EqualFold(item, "null") {
			return nil, false
		}
		items = append(items, item)
	}
	return items, true
}

// bind returns the SQL that reads a value as a column's type. Equal values share a setting, as
// GROUP BY matches expressions by their text.
func (r *rewriter) bind(g given, c Column) (string, error) {
	o := &r.Operands
	if o.settings == nil {
		o.settings, o.taken = map[string]string{}, map[int32]bool{}
	}
	key := fmt.Sprintf("%q %t %t", g.Texts, g.List, g.Stored != "")
	if o.taken[placeOf(g.node)] = true; o.settings[key] == "" {
		if o.count += len(g.Texts); o.count > maxOperands {
			return "", errManyOperands
		}
		g.Setting = "gatehouse.value_" + strconv.Itoa(len(o.List)+1)
		o.settings[key], o.List = g.Setting, append(o.List, g.Operand)
	}
	value := call("current_setting", sqlquote.Literal(o.settings[key])) + "::" + c.operandType()
	if g.List {
		value += "[]"
	}
	return value, nil
}

func placeOf(node *pg.Node) int32 {
	if param := node.GetParamRef(); param != nil {
		return -param.Number
	}
	return node.GetAConst().GetLocation()
}

// operandType has no length, to which a cast would cut a value.
func (c Column) operandType() string {
	switch name := typeName(c.Type); {
	case name == "character", name == "bpchar":
		return "pg_catalog.bpchar"
	case name == "bit":
		return "pg_catalog.varbit"
	case name == "", isText(name) && !c.Citext:
		return "pg_catalog.text"
	default:
		return name
	}
}

// substitute puts SQL in the place of a value. A parameter must stay in the text, or Postgres knows no type for it.
func (r *rewriter) substitute(g given, sql string) {
	start := g.node.GetAConst().GetLocation()
	if param := g.node.GetParamRef(); param != nil {
		start, sql = param.Location, "CASE WHEN $"+strconv.Itoa(int(param.Number))+cast("", "text")+" IS NULL THEN NULL ELSE "+sql+" END"
	}
	r.edit(int(start), r.statement.ConstantEnd(start), " ("+sql+") ")
}

// Others lists the texts among a statement's constants that are no Operand, and may hold a token.
func (o Operands) Others(statement *syntax.Statement) (texts []string) {
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		if node, ok := message.(*pg.Node); ok {
			if text := node.GetAConst().GetSval().GetSval(); strings.Contains(text, "_") && !o.taken[placeOf(node)] {
				texts = append(texts, text)
			}
		}
		syntax.Children(message, visit)
	}
	visit(statement.Tree)
	slices.Sort(texts)
	return slices.Compact(texts)
}

// HasParam counts from 1.
func (o Operands) HasParam(number int) bool { return o.taken[-int32(number)] } //nolint:gosec // a call has at most 65,535
