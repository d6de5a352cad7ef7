package policy

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/internal/syntax"
	"github.com/gatehouse/gatehouse/policy/internal/usage"
)

// viewTraits say what a view keeps from an agent. Other relations have none.
type viewTraits struct {
	// overDenied says that it reads a denied relation, at any depth. The policy
	// allows such a view only by naming it, or one beneath it.
	overDenied bool
	// hidesRows says that it, or a view beneath it, may leave rows out.
	hidesRows bool
	// needsFence says that both hold, and that it is no security barrier.
	needsFence bool
	// shows maps each column that shows another unchanged to that other one.
	shows map[string]string
	// plain has the columns that it takes from a table as they are.
	plain map[string]bool
	// tables are those that a write to it may be aimed at. If that is one, key has the
	// columns that show its primary key, if all of it shows.
	tables []Name
	key    []string
}

func (t viewTraits) hidesDenied() bool { return t.overDenied && t.hidesRows }

func (r *resolver) view(name Name) viewTraits { return r.viewWithin(name, map[Name]bool{}) }

// viewWithin takes the views around it, as views can form a cycle.
func (r *resolver) viewWithin(name Name, around map[Name]bool) (t viewTraits) {
	relation := r.catalog.relation(name)
	if relation == nil || relation.Kind != KindView || isSystem(name) || around[name] {
		return t
	} else if known, ok := r.views.Load(name); ok {
		return known.(viewTraits)
	}
	around[name] = true
	defer delete(around, name)
	for _, read := range relation.Reads {
		inner := r.viewWithin(read, around)
		t.overDenied = t.overDenied || inner.overDenied || r.effective(read).level == Deny
		t.hidesRows = t.hidesRows || inner.hidesRows
	}
	definition, err := r.catalog.parse(relation.Definition)
	t.hidesRows = t.hidesRows || err != nil || relation.ReturnsSets || !showsEveryRow(definition.Tree.GetSelectStmt())
	t.needsFence = t.hidesDenied() && !relation.Barrier
	t.shows, t.plain = map[string]string{}, map[string]bool{}
	sources := r.catalog.sources(relation, definition)
	for column, source := range sources {
		t.shows[column] = source.Column
		from := Name(source.Relation)
		inner := r.catalog.relation(from)
		if inner != nil && inner.Generated[source.Column] == nil && (inner.Kind != KindView || r.viewWithin(from, around).plain[source.Column]) {
			t.plain[column] = true
		}
	}
	t.tables, t.key = r.beneathWrites(relation, definition, sources, around)
	r.views.Store(name, t)
	return t
}

func (r *resolver) beneathWrites(view *Relation, definition *syntax.Statement, sources map[string]lineage.Read, around map[Name]bool) (tables []Name, key []string) {
	below := view.Reads
	var only *pg.RangeVar
	if from := definition.Tree.GetSelectStmt().GetFromClause(); len(from) == 1 && from[0].GetRangeVar() != nil {
		mention := from[0].GetRangeVar()
		if name := (Name{mention.Schemaname, mention.Relname}); slices.Contains(below, name) {
			below, only = []Name{name}, mention
		}
	}
	var innerKey []string
	for _, name := range below {
		if relation := r.catalog.relation(name); relation != nil && relation.Kind != KindView {
			tables, innerKey = append(tables, name), relation.PrimaryKey
		} else {
			inner := r.viewWithin(name, around)
			tables, innerKey = append(tables, inner.tables...), inner.key
		}
	}
	slices.SortFunc(tables, func(a, b Name) int { return strings.Compare(a.String(), b.String()) })
	tables = slices.Compact(tables)
	for _, part := range innerKey {
		i := slices.IndexFunc(view.Columns, func(column string) bool { return sources[column].Mention == only && sources[column].Column == part })
		if i < 0 || only == nil {
			return tables, nil
		}
		key = append(key, view.Columns[i])
	}
	return tables, key
}

// showsEveryRow holds for a query of one relation, with no clause but its results.
func showsEveryRow(q *pg.SelectStmt) bool {
	if len(q.GetFromClause()) != 1 || !q.FromClause[0].GetRangeVar().GetInh() {
		return false
	}
	return proto.Equal(q, &pg.SelectStmt{
		TargetList: q.TargetList, FromClause: q.FromClause, SortClause: q.SortClause, LimitOption: q.LimitOption, Op: q.Op,
	})
}

// sources has, for the columns of a view that show another unchanged, that other one.
func (c *Catalog) sources(view *Relation, definition *syntax.Statement) map[string]lineage.Read {
	traced, ok := lineage.OfView(definition.Tree, c.lookup)
	if !ok || len(traced.Exact) != len(view.Columns) {
		return nil
	}
	sources := map[string]lineage.Read{}
	for i, source := range traced.Exact {
		if source.Mention != nil {
			sources[view.Columns[i]] = source
		}
	}
	return sources
}

// beneath lists the relations behind those that the statement names.
func (d *decision) beneath(named []string) (others []string) {
	catalog, seen := d.resolver.catalog, map[Name]bool{}
	var all []Name
	for _, a := range d.accesses {
		if a.use != usage.Create && a.use != usage.CreateChild && !a.relation.isIndex() {
			all = catalog.appendShown(all, a.name, seen)
		}
	}
	for i := 0; i < len(all); i++ {
		for _, parent := range catalog.relation(all[i]).Parents {
			all = catalog.appendShown(all, parent, seen)
		}
		if _, isNamed := slices.BinarySearch(named, all[i].String()); !isNamed {
			others = append(others, all[i].String())
		}
	}
	slices.Sort(others)
	return others
}
