package usage

import pg "github.com/pganalyze/pg_query_go/v6"

// Postgres reads `x.f` as f(x) when x has no column f. This file finds the
// places where x can be a plain value, such as a file name. Where x is a table
// or a subquery it is a row, which no restricted built-in takes.

type field struct{ source, name string }

// anySource stands for a function in FROM whose name Postgres derives.
const anySource = ""

func (w *walker) column(column *pg.ColumnRef) {
	if source, name := splitName(column.Fields); source != "" && name != "" {
		w.fields = append(w.fields, field{source, name})
	}
}

func (w *walker) indirection(n *pg.A_Indirection) {
	for _, step := range n.Indirection {
		if name := step.GetString_(); name != nil {
			w.Functions = append(w.Functions, Function{Name: name.Sval, Arguments: 1})
		}
	}
}

func (w *walker) functionSource(n *pg.RangeFunction) {
	if w.functionSources == nil {
		w.functionSources = map[string]bool{}
	}
	name := anySource
	if n.Alias != nil {
		name = n.Alias.Aliasname
	}
	w.functionSources[name] = true
}

func (w *walker) addFieldCalls() {
	for _, f := range w.fields {
		if w.functionSources[f.source] || w.functionSources[anySource] {
			w.Functions = append(w.Functions, Function{Name: f.name, Arguments: 1})
		}
	}
}
