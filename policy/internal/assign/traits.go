package assign

import (
	"regexp"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/gatehouse/gatehouse/policy/internal/syntax"
)

var relativeTime = regexp.MustCompile(`(?i)^\W*(now|today|tomorrow|yesterday)[\W\d]*$`)

// MayMeanTime reports whether Postgres reads a text by the clock, if its type is a time.
func MayMeanTime(text string) bool { return relativeTime.MatchString(text) }

// traits are what an expression is made from, outside its subqueries.
type traits struct {
	rows, clock, chance bool
	// unknown is a function of the database's own, or a value that may not be steady.
	unknown bool
}

// variation never takes a value for the clock's if rows have a part in it, as in
// coalesce(shipped_at, now()). Whether they decide it shows only when it runs.
func (t traits) variation(rowsVary bool) Variation {
	switch {
	case t.chance, t.clock && !t.rows && !t.unknown:
		return Varies
	case t.clock, t.unknown, t.rows && rowsVary:
		return MayVary
	}
	return Steady
}

func (f *finder) variationOf(a assignment, rowsVary bool) Variation {
	if a.value == nil {
		return traits{rows: true}.variation(rowsVary)
	}
	if a.value.GetSetToDefault() != nil {
		return ByDefault
	}
	if v, ok := proposed(a.value.GetColumnRef(), a.excluded); ok && v == Varies {
		return Varies
	}
	t := f.traitsOf(a.value, a.excluded)
	f.opaque = f.opaque || t.unknown
	return t.variation(rowsVary)
}

// proposed returns the variation of `excluded.column`.
func proposed(ref *pg.ColumnRef, excluded Columns) (v Variation, ok bool) {
	fields := ref.GetFields()
	if excluded == nil || len(fields) != 2 || fields[0].GetString_().GetSval() != "excluded" {
		return Steady, false
	}
	if v, given := excluded[fields[1].GetString_().GetSval()]; given {
		return v, true
	}
	return ByDefault, true
}

func (f *finder) traitsOf(value *pg.Node, excluded Columns) (t traits) {
	var visit func(proto.Message)
	visit = func(message proto.Message) {
		switch n := message.(type) {
		case *pg.Node:
			t.unknown = t.unknown || MayMeanTime(n.GetAConst().GetSval().GetSval())
		case *pg.SubLink:
			t.rows = true
			return
		case *pg.ColumnRef:
			v, _ := proposed(n, excluded)
			t.rows, t.unknown = true, t.unknown || v != Steady
		case *pg.SQLValueFunction:
			t.clock = t.clock || n.Op <= pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP_N
		case *pg.FuncCall:
			switch name := n.Funcname[len(n.Funcname)-1].GetString_().GetSval(); name {
			case "now", "transaction_timestamp", "statement_timestamp", "clock_timestamp", "timeofday", "txid_current", "pg_current_xact_id":
				t.clock = true
			case "age":
				t.clock = t.clock || len(n.Args) == 1
			case "random", "random_normal", "array_sample", "array_shuffle", "gen_random_uuid", "uuidv4", "uuidv7":
				t.chance = true
			default:
				t.unknown = t.unknown || !f.Builtin(name)
			}
		}
		syntax.Children(message, visit)
	}
	visit(value)
	return t
}
