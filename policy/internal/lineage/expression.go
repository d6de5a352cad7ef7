package lineage

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

func (r *resolver) expressions(s *scope, nodes ...*pg.Node) {
	for _, node := range nodes {
		if node != nil {
			r.expression(node, s)
		}
	}
}

func (r *resolver) expression(message proto.Message, s *scope) {
	switch n := message.(type) {
	case *pg.ColumnRef:
		start := len(r.reads)
		if r.reference(n, s); r.wanted && r.counting {
			r.record(Comparison{Reads: r.readsSince(start)})
		}
		return
	case *pg.SubLink:
		r.subLink(n, s)
		return
	case *pg.SelectStmt:
		// As in JSON_ARRAY(SELECT …).
		if result := r.usedQuery(n, s); r.counting {
			r.compareRow(result)
		}
		return
	case *pg.GroupingFunc:
		r.keepKeys(n.Args)
	case *pg.XmlExpr:
		// It names its elements after bare references.
		for _, node := range n.NamedArgs {
			r.fix(node.GetResTarget().GetVal())
		}
	case *pg.A_Expr:
		if isEquality(n) {
			r.equality(n, s)
			return
		}
	}
	counting := r.counting
	syntax.Children(message, func(child proto.Message) {
		r.counting = counting || r.wanted && compares(message, child)
		r.expression(child, s)
	})
	r.counting = counting
}

// value resolves an expression. Of a reference or a subquery, it returns what
// that gives, and leaves it to its caller to record a comparison.
func (r *resolver) value(node *pg.Node, s *scope) column {
	switch n := uncast(node).GetNode().(type) {
	case *pg.Node_ColumnRef:
		start := len(r.reads)
		r.reference(n.ColumnRef, s)
		c := r.resolved(start)
		c.doubted = c.doubted || r.follows != nil && r.mayBeShadowed(n.ColumnRef, s)
		if uncast(node) != node {
			c.asText, c.strand = true, nil
		}
		return c
	case *pg.Node_SubLink:
		if query := n.SubLink.Subselect.GetSelectStmt(); n.SubLink.SubLinkType == pg.SubLinkType_EXPR_SUBLINK && r.keptLinks[n.SubLink] {
			return r.query(query, s, nil).only()
		} else if n.SubLink.SubLinkType == pg.SubLinkType_EXPR_SUBLINK {
			return r.usedQuery(query, s).only()
		}
	}
	r.expressions(s, node)
	return column{}
}

// resolved describes the name that was looked up last, whose reads begin at start.
func (r *resolver) resolved(start int) column {
	c := column{behind: r.readsSince(start)}
	if len(r.found) == 1 {
		c.exact, c.asText, c.strand, c.doubted = r.found[0].exact, r.found[0].asText, r.found[0].strand, r.found[0].doubted
	}
	return c
}

// only takes a row for one value.
func (of row) only() column {
	if len(of.columns) == 1 && !of.open {
		c := of.columns[0]
		return column{behind: slices.Concat(c.reads(), of.behind), exact: c.exact, asText: c.asText, strand: c.strand, doubted: c.doubted}
	}
	tie(of.columns...)
	return column{behind: of.reads()}
}

func (of row) reads() []Read {
	reads := slices.Clone(of.behind)
	for _, c := range of.columns {
		reads = append(reads, c.reads()...)
	}
	if of.open {
		for _, relation := range of.relations {
			relation.Column = All
			reads = append(reads, relation)
		}
	}
	return reads
}

// uncast removes a cast to text. Bar citext, that keeps equal values equal and others apart.
func uncast(node *pg.Node) *pg.Node {
	to := node.GetTypeCast().GetTypeName()
	if to == nil || len(to.Typmods) > 0 {
		return node
	}
	name := lastName(to.Names)
	if (name == "text" || name == "varchar") && (len(to.Names) == 1 || to.Names[0].GetString_().GetSval() == "pg_catalog") {
		return node.GetTypeCast().Arg
	}
	return node
}
