package mask

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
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

	// params are those of an agent's statement, as decoded JSON.
	params []any
	// matched has the column of each reference by which a write tests its target's real values, and
	// narrowed the tests of real values in each subquery. required serves requiredOf.
	matched  map[*pg.ColumnRef]string
	narrowed map[*pg.RangeVar][]string
	required map[*pg.A_Expr][]*pg.RangeVar
	// analyzes says that the statement is an EXPLAIN ANALYZE.
	analyzes bool

	// asked is set for a view's query.
	asked asked
	// returnsSets is that view's ReturnsSets, and fenced its Fenced.
	returnsSets, fenced bool
	// fences says that the statement needs them, and filters has what may pass each.
	fences  bool
	filters map[*pg.RangeVar][]filter

	parameterUses map[string]int
	// possible has which of the relations each reference may mean, once mayRead has asked.
	relations  []usage.Relation
	possible   map[possibleReference]bool
	unfollowed bool

	Result
	made  map[syntax.Edit]bool
	added int
}

// Result is a statement's masks and fences.
type Result struct {
	Edits []syntax.Edit
	Traits
	Checks Checks
	// Masked is false if the edits only filter rows and fence views.
	Masked bool
	// CopiesConstants says that the edits repeat some of the statement's.
	CopiesConstants bool
	// Parameters make the statement mislead, unless each is a mask's own output.
	Parameters []Parameter
	// Operands and Sealed serve the mask Token.
	Operands Operands
	Sealed   []Sealed
	// Unsealed is a result column that would be sealed, but for another use of its values.
	Unsealed string
}

// Rewrite masks a statement. An error is worded for the sender, with the way out.
func Rewrite(statement *syntax.Statement, u *usage.Usage, params []any, catalog Catalog) (Result, error) {
	r := &rewriter{statement: statement, params: params, catalog: catalog, made: map[syntax.Edit]bool{}}
	err := r.rewrite(u, true)
	return r.Result, err
}

// Nest gives the edits for the relations in u, of a text that goes inside another statement.
func Nest(statement *syntax.Statement, u *usage.Usage, catalog Catalog) ([]syntax.Edit, error) {
	r := &rewriter{statement: statement, catalog: catalog, made: map[syntax.Edit]bool{}}
	err := r.nest(u)
	return r.Edits, err
}

// nest gives each relation its schema, so that no CTE around it can take the name.
func (r *rewriter) nest(u *usage.Usage) error {
	if err := r.rewrite(u, false); err != nil {
		return err
	}
	for _, relation := range u.Relations {
		if node := relation.Node; node.Schemaname == "" && !r.replaced[node] {
			name, _ := r.catalog.Lookup(lineage.Name{Name: node.Relname})
			r.insert(int(node.Location), sqlquote.Identifier(name.Schema)+".")
		}
	}
	return nil
}

// Inline sets a view's Query, from its definition.
func (s *Shape) Inline(definition *syntax.Statement, catalog Catalog) error {
	r := &rewriter{statement: definition, catalog: catalog, asked: s.asked, returnsSets: s.ReturnsSets, fenced: s.Fenced, made: map[syntax.Edit]bool{}}
	if err := r.nest(usage.Of(definition)); err != nil {
		return err
	}
	s.definition, s.Query = definition, Query{definition.Edit(append(r.Edits, definition.Unwrapping()...)).String(), r.Traits}

	view, ok := lineage.OfView(definition.Tree, catalog.Lookup)
	ok = ok && len(view.Columns) == len(s.Columns)
	for i := range s.Columns {
		// A token must stand for a real value, and not for the mask beneath it.
		if c := &s.Columns[i]; c.Transform.Kind == Token && c.Origin != "" {
			if c.Transform.Kind = ConsistentHash; ok && r.column(view.Exact[i]).isToken() {
				c.Transform = Transform{}
			}
		}
	}
	if !ok {
		return nil
	}
	for i, reads := range view.Columns {
		c := &s.Columns[i]
		for _, read := range reads {
			if from := r.shapes[read.Mention]; from != nil && from.Column(read.Column).Withheld != "" {
				c.Withheld = fmt.Sprintf("it shows `%s.%s`, and %s", from, read.Column, from.Column(read.Column).Withheld)
			}
		}
		if exact := view.Exact[i]; r.shapes[exact.Mention] != nil && c.Transform.Kind == "" {
			from := r.shapes[exact.Mention].Column(exact.Column)
			c.source, c.inherited, c.Folds, c.tokenBeneath = exact, from.mask(), from.Folds, from.isToken()
		}
	}
	for _, strand := range r.strands() {
		// The statement around it could not seal one of two results alone.
		if c := &s.Columns[min(strand.Results[0].Position, len(s.Columns)-1)]; len(strand.Results) == 1 && !strand.Tied && !strand.Mixed {
			c.tokenBeneath, c.sealsBeneath = true, true
		}
	}
	return nil
}

// reshape gives a mention a shape of its own, and finds a column in it.
func (r *rewriter) reshape(u columnUse) (next *Shape, column int, _ error) {
	next = r.shapes[u.mention].clone()
	r.shapes[u.mention] = next
	if r.added += len(next.Query.SQL) + len(next.Columns); r.added > maxAdded {
		return nil, 0, errTooLarge
	}
	return next, slices.IndexFunc(next.Columns, func(c Column) bool { return c.Name == u.column }), nil
}

// rewrite refuses a withheld column by name only for an agent's own statement.
func (r *rewriter) rewrite(u *usage.Usage, own bool) error {
	r.relations, r.analyzes = u.Relations, u.Type == "EXPLAIN" && !u.OnlyPlans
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
		case shape.Rows != nil && shape.Rows.Refusal != "":
			return shape.Rows.Refusal
		case r.shapes == nil:
			r.shapes, r.names = map[*pg.RangeVar]*Shape{}, namesIn(r.statement.Tree)
		}
		r.shapes[relation.Node], mentions = shape, append(mentions, relation)
	}
	if u.ChangesSchema && r.statement.Tree.GetSelectStmt() == nil && u.Type != "EXPLAIN" && r.statement.Tree.GetCreateTableAsStmt() == nil {
		return r.schemaChange(mentions)
	}
	r.findFences(u, mentions, own)
	mentions = slices.DeleteFunc(mentions, func(m usage.Relation) bool {
		return m.Use != usage.Write && r.shapes[m.Node].Rows == nil && !r.isFenced(m.Node) && !r.touches(m.Node)
	})
	if len(mentions) == 0 {
		return nil
	}
	r.replaced, r.matched, r.narrowed = map[*pg.RangeVar]bool{}, map[*pg.ColumnRef]string{}, map[*pg.RangeVar][]string{}
	// Most reads need none of their names resolved.
	if writes := u.ChangesRows || u.ChangesSchema; writes || r.names.scoped || r.names.selectsField ||
		slices.ContainsFunc(mentions, func(m usage.Relation) bool {
			return r.names.bare[aliasOf(m.Node)] || r.names.mayName(r.shapes[m.Node])
		}) {
		if err := r.follow(writes, own); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(mentions, func(m usage.Relation) bool { return r.touches(m.Node) }) {
		if err := r.compare(mentions, (u.ChangesRows || u.ChangesSchema) && !u.OnlyPlans || r.returnsSets, own); err != nil {
			return err
		}
	}
	if err := r.tokens(u, own); err != nil {
		return err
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
	if err := cmp.Or(r.typeRows(), r.writes(u), r.fenceTargets(u, mentions), r.filterTargets(u, mentions), r.unqualify()); err != nil {
		return err
	}
	return r.guard(u, mentions)
}

// tokens does what is left for the mask Token, once compare has matched values.
func (r *rewriter) tokens(u *usage.Usage, own bool) error {
	for _, n := range r.asked.narrowings {
		if err := r.narrow(n); err != nil {
			return err
		}
	}
	if err := r.storeTokens(); err != nil {
		return err
	} else if r.Operands.ReadsParams {
		r.recastNullTests()
	}
	return r.carry(u, own)
}

// parameters counts the uses of each.
func (r *rewriter) parameters() map[string]int {
	if r.parameterUses == nil {
		r.parameterUses = r.statement.Parameters()
	}
	return r.parameterUses
}

func (r *rewriter) touches(mention *pg.RangeVar) bool {
	return r.names.touch(r.shapes[mention], aliasOf(mention))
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
		r.made[e], r.Edits, r.added = true, append(r.Edits, e), r.added+len(text)
	}
}

func (r *rewriter) insert(at int, text string) { r.edit(at, at, text) }

// replace puts a subquery in the place of a relation's name.
func (r *rewriter) replace(mention *pg.RangeVar) error {
	shape := r.shapes[mention]
	table := sqlquote.Identifier(shape.Name.Name)
	system, err := r.systemColumns(mention, table)
	if err != nil {
		return err
	}
	masked, sample := r.touches(mention), r.names.samples[mention]
	inlined := shape.Query.SQL != "" && (masked || shape.Rows != nil)
	text := "(SELECT *" + system + " FROM "
	if masked {
		text = "(SELECT " + shape.selectList() + system + " FROM "
	}
	r.Masked, r.Keyed = r.Masked || masked, r.Keyed || masked && shape.Keyed() || inlined && shape.Query.Keyed
	switch {
	case shape.IsView && sample != nil:
		return fmt.Errorf("`%s` is a view, and TABLESAMPLE takes only tables; filter on random() instead", shape)
	case inlined:
		columns := make([]string, len(shape.Columns))
		for i, c := range shape.Columns {
			columns[i] = sqlquote.Identifier(c.Name)
		}
		text += "(" + shape.Query.SQL + ") AS " + table + " (" + strings.Join(columns, ", ") + ")"
	case mention.Inh:
		text += qualified(shape.Name)
	default:
		text += "ONLY " + qualified(shape.Name)
	}
	place, closing := r.statement.Mention(mention), r.choosing(mention)+")"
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
	if r.replaced[mention] = true; r.added > maxAdded {
		return errTooLarge
	}
	return nil
}

// unqualify takes the schema out of `schema.table.column`, as a subquery has none.
func (r *rewriter) unqualify() error {
	for _, q := range r.trace.Qualified {
		if !r.replaced[q.Mention] || r.spread[q.Ref] || r.matched[q.Ref] != "" {
			continue
		} else if q.Shadowed {
			return fmt.Errorf("`%s` is read through a subquery, and shares its name with another item in FROM; give it an alias", r.shapes[q.Mention])
		}
		r.edit(int(q.Ref.Location), r.statement.PartStart(q.Ref.Location, len(q.Ref.Fields)-2), "")
		r.unqualified[q.Ref] = true
	}
	return nil
}
