package lineage

import (
	"regexp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
)

// A Comparison is a use of columns to filter, join, order or group rows.
type Comparison struct {
	Reads []Read
	// Equal says that it only asks whether columns, as they stand, are equal: the
	// two in Reads, or the one and Values, which are constants and parameters.
	Equal  bool
	Values []*pg.Node
	// Test is set for an equality of which one side alone is a column that is followed.
	Test *Test
	// Array says that the one value is an array of such, as after ANY. AsText says
	// that a column is cast to text first.
	Array, AsText bool
	// Chooses says that it can change what a write does.
	Chooses bool
}

// A Test compares a column with what may be values.
type Test struct {
	Expr           *pg.A_Expr
	Column, Values *pg.Node
	// OfArray says that it has ANY or ALL, and AsText that the column is cast to text first.
	OfArray, AsText bool
	// Sources are the relations' columns whose values the column has. Only a set operation or a USING gives it several.
	Sources []Read
}

// Comparisons lists those of a statement. With chooses, its rows decide about a
// write, and any value that is computed on the way counts as compared. ok is as
// for Statement. Only a column that it follows gets a Test, and follows may be nil.
func Comparisons(tree *pg.Node, lookup Lookup, chooses bool, follows func(Read) bool) (found []Comparison, ok bool) {
	r := resolver{lookup: lookup, flows: true, strands: newStrands(follows), comparer: comparer{wanted: true, seeds: map[*pg.SelectStmt]func(row){}, choosing: chooses, counting: chooses}}
	query := tree.GetSelectStmt()
	if explain := tree.GetExplainStmt(); explain != nil {
		query = explain.Query.GetSelectStmt()
	}
	if slices.ContainsFunc(query.GetWithClause().GetCtes(), isWrite) && query.IntoClause == nil {
		r.result = query
	}
	_, ok = r.statement(tree, nil)
	return r.comparisons, ok && r.steps <= maxSteps
}

func isWrite(cte *pg.Node) bool { return cte.GetCommonTableExpr().GetCtequery().GetSelectStmt() == nil }

// A comparer is the part of a resolver that collects comparisons.
type comparer struct {
	wanted      bool
	comparisons []Comparison
	// counting says that what is read here is compared, and choosing that a write
	// may depend on it.
	counting, choosing bool
	// result is a SELECT that only shows what the writes in its WITH return.
	result *pg.SelectStmt
	// seeds is told the first arm of a recursive CTE, before the second is resolved.
	seeds map[*pg.SelectStmt]func(row)
}

// enter starts on a query or a RETURNING list.
func (c *comparer) enter(choosing bool) (leave func()) {
	wasCounting, wasChoosing := c.counting, c.choosing
	c.counting, c.choosing = choosing, choosing
	return func() { c.counting, c.choosing = wasCounting, wasChoosing }
}

func (r *resolver) record(c Comparison) {
	if !r.wanted || !r.spend(len(c.Reads)) {
		return
	}
	// A subquery's WHERE is behind its value, and has been recorded by itself.
	c.Reads = slices.DeleteFunc(slices.Clone(c.Reads), func(read Read) bool { return read.Filters })
	if c.Chooses = r.choosing; len(c.Reads) > 0 {
		r.comparisons = append(r.comparisons, c)
	}
}

// compare resolves expressions whose values are compared.
func (r *resolver) compare(s *scope, nodes ...*pg.Node) {
	counting := r.counting
	r.counting = true
	r.expressions(s, nodes...)
	r.counting = counting
}

// comparedValue is value for an expression that is compared.
func (r *resolver) comparedValue(node *pg.Node, s *scope) column {
	counting := r.counting
	r.counting = true
	c := r.value(node, s)
	r.counting = counting
	return c
}

func (r *resolver) compareRow(of row) {
	if r.wanted && r.spend(len(of.columns)) {
		r.record(Comparison{Reads: of.reads()})
	}
}

func (r *resolver) equate(a, b column) {
	if a.exact.Mention != nil && b.exact.Mention != nil {
		r.record(Comparison{Reads: []Read{a.exact, b.exact}, Equal: true, AsText: a.asText || b.asText})
	} else {
		r.compareRow(row{columns: []column{a, b}})
	}
}

func (r *resolver) equateRows(left, right row) {
	if !r.wanted || left.open || right.open || len(left.columns) != len(right.columns) {
		r.compareRow(left)
		r.compareRow(right)
		return
	}
	for i, c := range left.columns {
		r.equate(c, right.columns[i])
	}
}

// compareGroupKey finds the result columns that GROUP BY names inside ROLLUP and its like.
func (r *resolver) compareGroupKey(key *pg.Node, result row) {
	for _, inner := range slices.Concat(key.GetGroupingSet().GetContent(), key.GetRowExpr().GetArgs()) {
		r.resultKey(inner, result, nil)
		r.compareGroupKey(inner, result)
	}
}

func (r *resolver) subLink(link *pg.SubLink, s *scope) {
	tested := r.comparedValue(link.Testexpr, s)
	var result row
	if link.SubLinkType == pg.SubLinkType_EXISTS_SUBLINK {
		result = r.query(link.Subselect.GetSelectStmt(), s, nil)
	} else {
		result = r.usedQuery(link.Subselect.GetSelectStmt(), s)
	}
	switch {
	case link.Testexpr != nil && (len(link.OperName) == 0 || equates(link.OperName)):
		r.equate(tested, result.only())
	case link.Testexpr != nil:
		r.compareRow(row{columns: []column{tested, result.only()}})
	case r.counting && link.SubLinkType != pg.SubLinkType_EXISTS_SUBLINK:
		r.compareRow(result)
	}
}

func (r *resolver) equality(e *pg.A_Expr, s *scope) {
	left, right := r.comparedValue(e.Lexpr, s), r.comparedValue(e.Rexpr, s)
	ofArray := e.Kind == pg.A_Expr_Kind_AEXPR_OP_ANY || e.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL
	before := len(r.comparisons)
	if values := constants(e.Rexpr); values != nil && left.exact.Mention != nil {
		r.record(Comparison{Reads: []Read{left.exact}, Equal: true, Values: values, Array: ofArray && uncast(e.Rexpr).GetAArrayExpr() == nil})
	} else if values := constants(e.Lexpr); values != nil && right.exact.Mention != nil && !ofArray {
		r.record(Comparison{Reads: []Read{right.exact}, Equal: true, Values: values})
	} else {
		r.equate(left, right)
	}
	if len(r.comparisons) == before {
		return
	} else if sources := r.sourcesOf(left); sources != nil && right.exact.Mention == nil {
		r.comparisons[before].Test = &Test{e, e.Lexpr, e.Rexpr, ofArray, left.asText, sources}
	} else if sources := r.sourcesOf(right); sources != nil && left.exact.Mention == nil && !ofArray {
		r.comparisons[before].Test = &Test{e, e.Rexpr, e.Lexpr, false, right.asText, sources}
	}
}

// constants is nil unless node is a constant or a parameter, or a list of them.
func constants(node *pg.Node) (values []*pg.Node) {
	node = uncast(node)
	items := slices.Concat(node.GetList().GetItems(), node.GetAArrayExpr().GetElements())
	if len(items) == 0 {
		items = []*pg.Node{node}
	}
	for _, item := range items {
		if item = uncast(item); item.GetAConst() == nil && item.GetParamRef() == nil {
			return nil
		}
		values = append(values, item)
	}
	return values
}

func isEquality(e *pg.A_Expr) bool {
	return e.Lexpr != nil && e.Kind != pg.A_Expr_Kind_AEXPR_NULLIF && equates(e.Name)
}

func lastName(parts []*pg.Node) string { return parts[len(parts)-1].GetString_().GetSval() }

func equates(operator []*pg.Node) bool {
	return lastName(operator) == "=" || lastName(operator) == "<>"
}

// picksOrMakesRows matches the built-in functions whose arguments decide which rows there are.
var picksOrMakesRows = regexp.MustCompile(
	`^(min|max|unnest|generate_(series|subscripts)|regexp_matches|.*_to_table|jsonb?_(each|array_elements|object_keys|path_query)(_text)?)$`)

// compares reports whether an expression uses a part of it to tell rows apart.
func compares(parent, child proto.Message) bool {
	switch n := parent.(type) {
	case *pg.WindowDef, *pg.SortBy:
		return true
	case *pg.CaseExpr:
		return child == n.Arg
	case *pg.CaseWhen:
		return child == n.Expr
	case *pg.FuncCall:
		return child == n.AggFilter || n.AggDistinct || picksOrMakesRows.MatchString(lastName(n.Funcname))
	case *pg.A_Expr:
		return n.Kind != pg.A_Expr_Kind_AEXPR_OP ||
			slices.Contains([]string{"<", "<=", ">", ">=", "~", "~*", "!~", "!~*", "~~", "~~*", "!~~", "!~~*", "^@", "@@"}, lastName(n.Name))
	}
	return false
}
