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
	// Param is the parameter's number, or 0 for a constant.
	Param int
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
	// taken has the places of their constants and parameters.
	taken map[int32]bool
}

// A given is the value of a constant or a parameter.
type given struct {
	node *pg.Node
	// castTo is the type that the statement gives it, if any.
	castTo *pg.TypeName
	Operand
	// hashes and null are what it has beside its Texts.
	hashes []string
	null   bool
}

// uncast takes off one cast that follows its value.
func uncast(node *pg.Node) (*pg.Node, *pg.TypeName) {
	if c := node.GetTypeCast(); c != nil && syntax.Location(c.Arg) < int(c.TypeName.Location) {
		return c.Arg, c.TypeName
	}
	return node, nil
}

// given returns false for anything but a text, or a list of them. A parameter that is not known counts as one.
func (r *rewriter) given(node *pg.Node, list bool) (g given, ok bool) {
	g.List = list
	g.node, g.castTo = uncast(node)
	var value any = ""
	switch g.Param = int(g.node.GetParamRef().GetNumber()); {
	case g.node.GetParamRef() != nil:
		if r.Operands.ReadsParams = true; g.Param >= 1 && g.Param <= len(r.params) {
			value = r.params[g.Param-1]
		}
	case g.node.GetAConst().GetIsnull():
		value = nil
	case g.node.GetAConst().GetSval() != nil:
		value = g.node.GetAConst().GetSval().Sval
	default:
		return g, false
	}
	items, ok := itemsOf(value, list)
	for _, item := range items {
		switch item := item.(type) {
		case nil:
			g.null = true
		case json.Number:
			g.Texts = append(g.Texts, item.String())
		case string:
			if hashForm.MatchString(item) {
				g.hashes = append(g.hashes, item)
			} else {
				g.Texts = append(g.Texts, item)
			}
		default:
			return g, false
		}
	}
	return g, ok
}

// itemsOf also reads the text of an array, unless an item needs its quotes.
func itemsOf(value any, list bool) (items []any, ok bool) {
	array, isText := value.(string)
	if !list || value == nil {
		return []any{value}, true
	} else if !isText {
		items, ok = value.([]any)
		return items, ok
	}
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

// bind returns the SQL that reads a value's Texts as a column's type. Equal values share a
// setting, as GROUP BY matches expressions by their text.
func (r *rewriter) bind(g given, c Column) (string, error) {
	o := &r.Operands
	if o.settings == nil {
		o.settings, o.taken = map[string]string{}, map[int32]bool{}
	}
	key := fmt.Sprintf("%q %d %t %t", g.Texts, g.Param, g.List, g.Stored != "")
	if o.taken[placeOf(g.node)] = true; o.settings[key] == "" {
		if o.count += len(g.Texts); o.count > maxOperands {
			return "", errManyOperands
		}
		g.Setting = "gatehouse.value_" + strconv.Itoa(len(o.List)+1)
		o.settings[key], o.List = g.Setting, append(o.List, g.Operand)
	}
	return call("current_setting", sqlquote.Literal(o.settings[key])) + "::" + g.typed(c.operandType()), nil
}

func (g given) typed(name string) string {
	if g.List {
		return name + "[]"
	}
	return name
}

func placeOf(node *pg.Node) int32 {
	return max(node.GetParamRef().GetLocation(), node.GetAConst().GetLocation())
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

// substitute puts SQL in the place of a value. A parameter must stay in the text, or
// Postgres knows no type for it.
func (r *rewriter) substitute(g given, sql string) {
	if param := g.node.GetParamRef(); param != nil {
		sql = "CASE WHEN $" + strconv.Itoa(int(param.Number)) + cast("", g.typed("text")) + " IS NULL THEN NULL ELSE " + sql + " END"
	}
	r.edit(int(placeOf(g.node)), r.statement.ConstantEnd(placeOf(g.node)), " ("+sql+") ")
}

// recastNullTests keeps `$1::uuid IS NULL` from giving that type to a parameter that holds a token.
func (r *rewriter) recastNullTests() {
	walk(r.statement.Tree, func(message proto.Message) {
		test, _ := message.(*pg.NullTest)
		tested, castTo := uncast(test.GetArg())
		number := int(tested.GetParamRef().GetNumber())
		if i := slices.IndexFunc(r.Operands.List, func(o Operand) bool { return o.Param == number }); i >= 0 && number > 0 {
			r.recast(castTo, given{Operand: r.Operands.List[i]}.typed("pg_catalog.text"))
		}
	})
}

// recast replaces the type of a cast, which is for the real value and may not suit its hash. It
// could also leave a part of the value, which can then be guessed.
func (r *rewriter) recast(from *pg.TypeName, to string) {
	if from != nil {
		r.edit(int(from.Location), r.statement.TypeEnd(from.Location), " "+to+" ")
	}
}

// Others lists a statement's texts that may hold a token, and the numbers of its parameters,
// wherever they are no Operand. A test for NULL doesn't count.
func (o Operands) Others(statement *syntax.Statement) (texts []string, params []int) {
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		node, _ := message.(*pg.Node)
		tested, _ := uncast(node.GetNullTest().GetArg())
		switch text := node.GetAConst().GetSval().GetSval(); {
		case tested.GetParamRef() != nil, o.taken[placeOf(node)]:
		case node.GetParamRef() != nil:
			params = append(params, int(node.GetParamRef().Number))
		case strings.Contains(text, "_"):
			texts = append(texts, text)
		default:
			syntax.Children(message, visit)
		}
	}
	visit(statement.Tree)
	slices.Sort(texts)
	slices.Sort(params)
	return slices.Compact(texts), slices.Compact(params)
}
