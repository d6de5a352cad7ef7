package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// A shaper works out how each relation of one catalog looks under the masks and row filters.
type shaper struct {
	masks []policyfile.ColumnMask
	// byTable has the masks by their Table.
	byTable map[string][]policyfile.ColumnMask
	catalog *Catalog
	view    func(Name) viewTraits
	filters *rowFilters
	// bare has the shapes that a row filter's own subqueries see: no masks, and no fences.
	// It is nil in that shaper itself.
	bare *shaper
	// withheld gives the unreviewed columns of a relation that must not show.
	withheld func(Name) []UnreviewedColumn
	// done maps a Name in the catalog to its *mask.Shape, which may be nil.
	done sync.Map

	mu      sync.Mutex // guards the rest
	tracer  *tracer
	missing markedColumns
	// meant maps a column to the mask that matches no table, and may have meant it.
	meant map[policyfile.ColumnKey]policyfile.ColumnKey
	open  map[Name]bool
}

// shape returns nil for a relation that needs no masks, row filter or fence.
func (s *shaper) shape(name lineage.Name) *mask.Shape {
	if shape, ok := s.done.Load(Name(name)); ok {
		return shape.(*mask.Shape)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shapeLocked(name)
}

// origins says which masked columns show through a relation of the catalog.
func (s *shaper) origins(name Name) origins {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracer == nil {
		s.start()
	}
	return s.tracer.origins(name)
}

func (s *shaper) shapeLocked(written lineage.Name) *mask.Shape {
	name := Name(written)
	relation := s.catalog.relation(name)
	if shape, ok := s.done.Load(name); ok {
		return shape.(*mask.Shape)
	}
	switch {
	case relation == nil:
		return s.unknown(name)
	case s.open[name]:
		return &mask.Shape{Refusal: fmt.Sprintf("the view `%s` reads itself; ask a database administrator", name)}
	case s.tracer == nil:
		s.start()
	}
	s.open[name] = true
	shape := s.build(name, relation)
	delete(s.open, name)
	s.done.Store(name, shape)
	return shape
}

// start marks every column of a table that lacks a masked one, which may have
// been renamed, and the near misses of a mask that matches no table.
func (s *shaper) start() {
	s.tracer, s.open = &tracer{catalog: s.catalog, marked: markedColumns{}, unreviewed: s.withheld, known: map[Name]origins{}}, map[Name]bool{}
	s.meant, s.missing = map[policyfile.ColumnKey]policyfile.ColumnKey{}, markedColumns{}
	for _, m := range s.masks {
		s.tracer.marked.add(m.ColumnKey)
		for _, near := range s.catalog.nearMisses(m.ColumnKey) {
			s.tracer.marked.add(near)
			s.meant[near] = m.ColumnKey
		}
		if s.catalog.hasColumn(m.ColumnKey) {
			continue
		}
		s.missing.add(m.ColumnKey)
		for _, name := range s.catalog.covered(m.ColumnKey) {
			for _, column := range s.catalog.relation(name).Columns {
				s.tracer.marked.add(policyfile.ColumnKey{Schema: name.Schema, Table: name.Name, Column: column})
			}
		}
	}
}

// unknown has only the columns that the policy names, which serves a decision
// from the text alone.
func (s *shaper) unknown(name Name) *mask.Shape {
	shape := &mask.Shape{Name: lineage.Name(name), Rows: s.rows(name)}
	for _, m := range s.byTable[name.Name] {
		if covers(m.ColumnKey, name) && shape.Column(m.Column).Name == "" {
			shape.Columns = append(shape.Columns, mask.Column{Name: m.Column, Transform: mask.Transform{Kind: mask.NullOut}})
		}
	}
	if len(shape.Columns) == 0 && shape.Rows == nil {
		return nil
	} else if len(shape.Columns) > 0 && s.catalog != nil {
		shape.Refusal = fmt.Sprintf("`%s` has masks, but no such table was found; list_tables shows the names", name)
	}
	return shape
}

func (s *shaper) build(name Name, relation *Relation) *mask.Shape {
	reached, traits, rows := s.tracer.origins(name), s.view(name), s.rows(name)
	if reached.of(lineage.All) == "" && !traits.needsFence && rows == nil {
		return nil
	}
	shape := &mask.Shape{
		Name: lineage.Name(name), Key: relation.PrimaryKey, Indexed: relation.Indexed, Constraints: relation.Constraints,
		IsInherited: relation.Kind == KindTable && len(s.catalog.children[name]) > 0,
		IsView:      relation.Kind == KindView, Barrier: relation.Barrier, ReturnsSets: relation.ReturnsSets,
		Rows: rows, HidesDenied: traits.needsFence, Fenced: traits.needsFence || rows != nil && s.bare != nil,
	}
	if shape.IsView {
		shape.Key, shape.Indexed = traits.key, traits.key[:min(1, len(traits.key))]
	}
	// inner has what a view's query shows, apart from the view's own masks.
	var inner origins
	if relation.isView() {
		s.tracer.view(&inner, relation)
	}
	family := s.family(name)
	for i, column := range relation.Columns {
		c := s.column(relation, i)
		c.Plain = traits.plain[column] || !shape.IsView && relation.Generated[column] == nil
		if c.Transform, c.Withheld = s.transform(family, c); !c.Hidden() {
			c.Withheld = cmp.Or(s.nearMiss(family, column), s.unreviewed(family, column))
		}
		if origin := reached.columns[column]; shape.IsView {
			c.Origin = inner.columns[column]
		} else if origin != "" && !c.Hidden() {
			c.Withheld = fmt.Sprintf("it is computed from the masked column `%s`. To show it, give it a mask of its own under `column_masks`", origin)
		}
		c.TakesTokens = !shape.IsView && s.takesTokens(family, c)
		shape.Columns = append(shape.Columns, c)
	}
	switch {
	case shape.IsView && (inner.of(lineage.All) != "" || slices.ContainsFunc(relation.Reads, s.filters.reach)):
		shape.Filter = inner.always
		s.inline(shape, relation)
	case inner.always != "" && !slices.ContainsFunc(s.byTable[name.Name], func(m policyfile.ColumnMask) bool { return covers(m.ColumnKey, name) }):
		shape.Refusal = fmt.Sprintf("the materialized view `%s` is withheld, as its rows were made from the masked column `%s`. "+
			"Read its tables instead, or give it a mask of its own under `column_masks`", name, inner.always)
	}
	for _, member := range slices.Concat(family...) {
		for _, key := range s.missing[member.Name] {
			if covers(key, member) {
				shape.Refusal = fmt.Sprintf("`%s` is withheld, as `column_masks` names `%s`, which doesn't exist and may have been renamed. "+
					"To allow it, correct or remove that mask", name, key.Dotted())
			}
		}
	}
	return shape
}

func (s *shaper) column(relation *Relation, i int) mask.Column {
	c := mask.Column{Name: relation.Columns[i]}
	if i < len(relation.BaseTypes) && i < len(relation.Types) {
		c.Type, c.Declared = relation.BaseTypes[i], relation.Types[i]
	}
	c.Ungroupable, c.Folds = s.catalog.ungroupable(c.Type) || s.catalog.ungroupable(c.Declared), mask.IsCitext(c.Type)
	c.Citext = c.Folds && !slices.Contains(s.catalog.server.Closed, splitType(typeOfColumn(c.Type)).Schema)
	return c
}

// nearMiss says why a column without a mask is withheld for one that names another table.
func (s *shaper) nearMiss(family [][]Name, column string) string {
	if len(s.meant) == 0 {
		return ""
	}
	for _, name := range slices.Concat(family...) {
		if key, ok := s.meant[policyfile.ColumnKey{Schema: name.Schema, Table: name.Name, Column: column}]; ok {
			return fmt.Sprintf("`column_masks` names `%s`, whose table doesn't exist, and may have meant `%s`. To show it, correct or remove that mask", key.Dotted(), name)
		}
	}
	return ""
}

// inline writes the masks and row filters into a view's query.
func (s *shaper) inline(shape *mask.Shape, view *Relation) {
	definition, err := s.catalog.parse(view.Definition)
	if err != nil {
		shape.Refusal = fmt.Sprintf("the view `%s` reads masked columns or filtered rows, and its query could not be read. Try again, or read its tables instead", shape)
		return
	}
	err = shape.Inline(definition, s.nestedCatalog())
	if refusal, ok := errors.AsType[mask.RowsError](err); ok {
		shape.Rows = &mask.Rows{Refusal: refusal}
	} else if err != nil {
		shape.Refusal = fmt.Sprintf("the view `%s` can't be masked, as %v", shape, err)
	}
}

// nestedCatalog is for a rewrite while a shape is built.
func (s *shaper) nestedCatalog() mask.Catalog {
	return mask.Catalog{Lookup: s.catalog.lookup, Shape: s.shapeLocked, MayCall: s.catalog.mayCall}
}
