package usage

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Postgres reads `x.f` as f(x) when x has no column f. This file finds where
// that can happen. It ignores scope: any FROM item called x may be the one.

// Field is column syntax that may be a call.
type Field struct {
	Name string
	// Table, if set, makes it a call only if that relation lacks the column.
	Table *pg.RangeVar
	// Scalar says that the argument can be a plain value, such as a file name,
	// and not only a row.
	Scalar bool
}

type field struct{ source, name string }

// A source is a FROM item. columns has those that its text shows it to have.
type source struct {
	columns map[string]bool
	table   *pg.RangeVar
	scalar  bool
}

// anySource stands for an item in FROM whose name Postgres derives.
const anySource = ""

// maxSources bounds the items of one name that a field is held against.
const maxSources = 16

func (w *walker) addSource(name string, alias *pg.Alias, s source) {
	if w.sources == nil {
		w.sources = map[string][]source{}
	}
	if renamed := alias.GetColnames(); len(renamed) > 0 {
		s.columns, s.table, w.AnyColumn = words(renamed), nil, true
	}
	name = cmp.Or(alias.GetAliasname(), name)
	if all := w.sources[name]; len(all) < maxSources {
		w.sources[name] = append(all, s)
	} else {
		all[0] = source{scalar: all[0].scalar || s.scalar}
	}
}

func words(nodes []*pg.Node) map[string]bool {
	all := make(map[string]bool, len(nodes))
	for _, node := range nodes {
		all[node.GetString_().GetSval()] = true
	}
	return all
}

// outputs returns the names that a query's text gives its columns.
func outputs(query *pg.Node) map[string]bool {
	first := query.GetSelectStmt()
	for first.GetLarg() != nil {
		first = first.Larg
	}
	names := make(map[string]bool, len(first.GetTargetList()))
	for _, node := range first.GetTargetList() {
		_, column := splitName(node.GetResTarget().GetVal().GetColumnRef().GetFields())
		names[cmp.Or(node.GetResTarget().GetName(), column)] = true
	}
	return names
}

func (w *walker) column(column *pg.ColumnRef) {
	source, name := splitName(column.Fields)
	if source != "" && name != "" {
		w.fields = append(w.fields, field{source, name})
	}
	w.Mentions = append(w.Mentions, Mention{Column: name, Shown: w.shown[column]})
	if name == "" && source != "" && !w.shown[column] {
		w.MakesRows = true
	}
}

func (w *walker) indirection(n *pg.A_Indirection) {
	for _, step := range n.Indirection {
		if name := step.GetString_(); name != nil {
			w.Fields = append(w.Fields, Field{Name: name.Sval, Scalar: true})
			w.Mentions = append(w.Mentions, Mention{Column: name.Sval})
		}
	}
}

// resolveFields runs once every FROM item is known.
func (w *walker) resolveFields() {
	seen := map[field]bool{}
	for _, f := range w.fields {
		if seen[f] {
			continue
		}
		seen[f] = true
		sources := slices.Concat(w.sources[f.source], w.sources[anySource])
		if len(w.sources[f.source]) == 0 {
			sources = append(sources, source{})
		}
		for _, s := range sources {
			if !s.columns[f.name] {
				w.Fields = append(w.Fields, Field{Name: f.name, Table: s.table, Scalar: s.scalar})
			}
		}
	}
	for _, m := range w.Mentions {
		if m.Column != "" && len(w.sources[m.Column]) > 0 {
			w.MakesRows = true
		}
	}
}
