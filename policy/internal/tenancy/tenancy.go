// Package tenancy checks that a statement keeps to one tenant's rows. It is told
// which tables are scoped, knows SQL's joins and writes, and never rewrites.
//
// Each mention of a table starts out unfiltered, and only a condition that is
// understood changes that. So an unforeseen kind of statement is refused.
package tenancy

import (
	"fmt"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// Table is one mention of a scoped relation.
type Table struct {
	Node         *pg.RangeVar
	Schema, Name string
	// Column holds the tenant.
	Column string
	// Columns is nil if the relation is known only by its name.
	Columns []string
}

func (t Table) String() string { return "`" + t.Schema + "." + t.Name + "`" }

type checker struct {
	tenant   string
	mentions map[*pg.RangeVar]*mention
	// sources holds the scoped tables in the FROM of each query.
	sources map[*pg.SelectStmt][]*mention
	fault   string
}

// Check returns why the statement could reach another tenant's rows and how to
// correct it, or "" if it can't.
func Check(tree *pg.Node, tables []Table, tenant string) string {
	c := &checker{tenant: tenant, mentions: make(map[*pg.RangeVar]*mention, len(tables)), sources: map[*pg.SelectStmt][]*mention{}}
	for _, table := range tables {
		c.mentions[table.Node] = newMention(table)
	}
	c.visit(tree)
	for _, table := range tables {
		if m := c.mentions[table.Node]; !m.filtered && m.column == "" {
			c.fail("it renames the columns of %s, which is scoped to a tenant by `%s`. Leave the column list out of the alias", m, m.Column)
		} else if !m.filtered {
			c.fail("it uses %s without keeping to this tenant. Add `%s` with AND to the WHERE of the query that names the table, "+
				"or to the ON of a join that drops its other rows. Each subquery, CTE and UNION branch needs its own, "+
				"with the value written out and not as a parameter", m, c.condition(m))
		}
	}
	return c.fault
}

// fail keeps the first fault.
func (c *checker) fail(format string, args ...any) {
	if c.fault == "" {
		c.fault = fmt.Sprintf(format, args...)
	}
}

func (c *checker) condition(m *mention) string {
	return quoteIfNeeded(m.alias) + "." + quoteIfNeeded(m.column) + " = " + sqlquote.Literal(c.tenant)
}

// quoteIfNeeded spells a name for a hint that the agent reads.
func quoteIfNeeded(name string) string {
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_0123456789") == "" {
		return name
	}
	return sqlquote.Identifier(name)
}

// visit goes from the inside out, so an INSERT finds its query already read.
func (c *checker) visit(message proto.Message) {
	syntax.Children(message, c.visit)
	switch n := message.(type) {
	case *pg.SelectStmt:
		if sources := c.from(n.FromClause...); len(sources) > 0 {
			c.sources[n] = sources
			c.filter(n.WhereClause, sources, sources)
		}
	case *pg.UpdateStmt:
		visible := append(c.from(n.FromClause...), c.table(n.Relation)...)
		c.filter(n.WhereClause, visible, visible)
		c.assignments(c.mentions[n.Relation], n.TargetList, visible)
	case *pg.DeleteStmt:
		visible := append(c.from(n.UsingClause...), c.table(n.Relation)...)
		c.filter(n.WhereClause, visible, visible)
	case *pg.InsertStmt:
		c.insert(n)
	case *pg.MergeStmt:
		c.merge(n)
	}
}
