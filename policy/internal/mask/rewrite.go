package mask

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// maxAdded bounds the text that masks add, which views multiply.
const maxAdded = 8 << 20

var errTooLarge = errors.New("it is too large for its masks to be written in; split it up, or name fewer tables and views")

type rewriter struct {
	statement *syntax.Statement
	catalog   Catalog
	names     *names
	trace     lineage.Trace
	// shapes has each mention of a relation that a mask reaches, and reads what
	// is read through it.
	shapes map[*pg.RangeVar]*Shape
	reads  map[*pg.RangeVar][]lineage.Read
	// replaced has the mentions that are now subqueries.
	replaced map[*pg.RangeVar]bool
	// spread has the stars that are now lists of columns.
	spread map[*pg.ColumnRef]bool
	// unqualified has the references that have lost their schema.
	unqualified map[*pg.ColumnRef]bool

	edits []syntax.Edit
	made  map[syntax.Edit]bool
	added int
	keyed bool
}

// Rewrite returns the edits that mask a statement, and whether it or its preview
// then reads KeySetting. An error is worded for the sender, with the way out.
func Rewrite(statement *syntax.Statement, u *usage.Usage, catalog Catalog) (edits []syntax.Edit, keyed bool, err error) {
	r := &rewriter{statement: statement, catalog: catalog, made: map[syntax.Edit]bool{}}
	err = r.rewrite(u, true)
	return r.edits, r.keyed, err
}

// Inline returns a view's query with masks written in. Each relation in it has
// its schema, so that no CTE around it can take the name.
func Inline(definition *syntax.Statement, catalog Catalog) (Query, error) {
	u, r := usage.Of(definition), &rewriter{statement: definition, catalog: catalog, made: map[syntax.Edit]bool{}}
	if err := r.rewrite(u, false); err != nil {
		return Query{}, err
	}
	for _, relation := range u.Relations {
		if node := relation.Node; node.Schemaname == "" && !r.replaced[node] {
			name, _ := catalog.Lookup(lineage.Name{Name: node.Relname})
			r.insert(int(node.Location), quote(name.Schema)+".")
		}
	}
	return Query{definition.Edit(append(r.edits, definition.Unwrapping()...)).String(), r.keyed}, nil
}

// rewrite refuses a withheld column by name only for an agent's own statement.
func (r *rewriter) rewrite(u *usage.Usage, own bool) error {
	var mentions []usage.Relation
	for _, relation := range u.Relations {
		if relation.Use == usage.Create || relation.Use == usage.CreateChild {
			continue
		}
		name, _ := r.catalog.Lookup(lineage.Name{Schema: relation.Node.Schemaname, Name: relation.Node.Relname})
		shape := r.catalog.Shape(name)
		switch {
		case shape == nil:
			continue
		case shape.Refusal != "":
			return errors.New(shape.Refusal)
		case r.shapes == nil:
			r.shapes, r.names = map[*pg.RangeVar]*Shape{}, namesIn(r.statement.Tree)
		}
		r.shapes[relation.Node], mentions = shape, append(mentions, relation)
	}
	if u.ChangesSchema && r.statement.Tree.GetSelectStmt() == nil && u.Type != "EXPLAIN" && r.statement.Tree.GetCreateTableAsStmt() == nil {
		return r.schemaChange(mentions)
	}
	mentions = slices.DeleteFunc(mentions, func(m usage.Relation) bool {
		return m.Use != usage.Write && !r.names.touch(r.shapes[m.Node], m.Node)
	})
	if len(mentions) == 0 {
		return nil
	}
	r.replaced = map[*pg.RangeVar]bool{}
	// Most reads need none of their names resolved.
	if writes := u.ChangesRows || u.ChangesSchema; writes || r.names.scoped ||
		slices.ContainsFunc(mentions, func(m usage.Relation) bool {
			return r.names.bare[aliasOf(m.Node)] || r.names.mayName(r.shapes[m.Node])
		}) {
		if err := r.follow(writes, own); err != nil {
			return err
		}
	}
	for _, m := range mentions {
		if m.Use != usage.Write {
			if err := r.replace(m.Node); err != nil {
				return err
			}
		}
	}
	if r.regroup(); own && len(r.trace.Reads) > 0 {
		r.nameFields()
	}
	if err := r.writes(); err != nil {
		return err
	}
	if err := r.unqualify(); err != nil {
		return err
	}
	return r.guard(u, mentions)
}

func (r *rewriter) follow(writes, own bool) error {
	var ok bool
	if r.trace, ok = lineage.Follow(r.statement.Tree, r.catalog.Lookup, writes); !ok {
		return errTooLarge
	}
	r.reads, r.spread = map[*pg.RangeVar][]lineage.Read{}, map[*pg.ColumnRef]bool{}
	r.unqualified = map[*pg.ColumnRef]bool{}
	for _, read := range r.trace.Reads {
		shape := r.shapes[read.Mention]
		if shape == nil {
			continue
		}
		r.reads[read.Mention] = append(r.reads[read.Mention], read)
		// In a write, following a star's values also gives reads, with no reference.
		if c := shape.Column(read.Column); own && c.Withheld != "" && (read.Ref != nil || !writes) {
			return fmt.Errorf("it reads `%s.%s`, which is withheld: %s", shape, c.Name, c.Withheld)
		}
	}
	return nil
}

func (r *rewriter) edit(start, end int, text string) {
	// The tree of `SET (a, b) = …` has its value once for each column.
	if e := (syntax.Edit{Start: start, End: end, Text: text}); !r.made[e] {
		r.made[e], r.edits, r.added = true, append(r.edits, e), r.added+len(text)
	}
}

func (r *rewriter) insert(at int, text string) { r.edit(at, at, text) }

// replace puts a subquery in the place of a relation's name.
func (r *rewriter) replace(mention *pg.RangeVar) error {
	shape := r.shapes[mention]
	table := quote(shape.Name.Name)
	system, err := r.systemColumns(mention, table)
	if err != nil {
		return err
	}
	text, sample := "(SELECT "+shape.selectList()+system+" FROM ", r.names.samples[mention]
	switch {
	case shape.IsView && sample != nil:
		return fmt.Errorf("`%s` is a view, and TABLESAMPLE takes only tables; filter on random() instead", shape)
	case shape.Query.SQL != "":
		columns := make([]string, len(shape.Columns))
		for i, c := range shape.Columns {
			columns[i] = quote(c.Name)
		}
		text += "(" + shape.Query.SQL + ") AS " + table + " (" + strings.Join(columns, ", ") + ")"
	case mention.Inh:
		text += qualified(shape.Name)
	default:
		text += "ONLY " + qualified(shape.Name)
	}
	place, closing := r.statement.Mention(mention), ")"
	if mention.Alias == nil {
		closing += " AS " + table + " "
	}
	if place.Table {
		text = " SELECT * FROM " + text
	}
	if sample != nil {
		// Only a table can be sampled, so the alias moves behind that clause.
		start, end := r.statement.Sample(sample)
		r.edit(place.Start, start, text+" ")
		r.insert(end, closing+r.statement.Text[place.End:start])
	} else {
		r.edit(place.Start, place.End, text+closing)
	}
	r.replaced[mention], r.keyed = true, r.keyed || shape.Keyed() || shape.Query.Keyed
	if r.added > maxAdded {
		return errTooLarge
	}
	return nil
}

// unqualify takes the schema out of `schema.table.column`, as a subquery has none.
func (r *rewriter) unqualify() error {
	for _, q := range r.trace.Qualified {
		if !r.replaced[q.Mention] || r.spread[q.Ref] {
			continue
		} else if q.Shadowed {
			return fmt.Errorf("`%s` has masks, and shares its name with another item in FROM; give it an alias", r.shapes[q.Mention])
		}
		r.edit(int(q.Ref.Location), r.statement.PartStart(q.Ref.Location, len(q.Ref.Fields)-2), "")
		r.unqualified[q.Ref] = true
	}
	return nil
}
