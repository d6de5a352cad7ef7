package syntax

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
)

// nesting is a way to deepen a statement: before and after repeat around core.
type nesting struct{ before, core, after string }

func (n nesting) sql(depth int) string {
	return "SELECT " + strings.Repeat(n.before, depth) + n.core + strings.Repeat(n.after, depth)
}

func expressionNestings() []nesting {
	return []nesting{
		{"", "1", "+1"}, {"(", "1", ")"}, {"(SELECT ", "1", ")"}, {"", "1", "::int"}, {"NOT ", "a", ""},
		{"- ", "a", ""}, {"f(", "1", ")"}, {"ARRAY[", "1", "]"}, {"a[", "1", "]"}, {"(", "a", ").b"},
		{"CASE WHEN a THEN ", "1", " END"}, {"CASE WHEN a.end THEN 1 ELSE ", "1", " END"},
		{"", "a", " IS NULL"}, {"", "a", " ISNULL"}, {"", "a", " COLLATE c"}, {"", "a", " AT TIME ZONE z"},
		{"", "a", " BETWEEN 1 AND 2 IS NULL"}, {"", "a", "+t.and"}, {"", "a", "+t./**/or"}, {"", "a", " IN (1,2)"},
		{"(a AND b OR ", "c", ")"}, {"(WITH a AS (SELECT ", "1", ") TABLE a)"}, {"(SELECT 1 FROM (SELECT ", "1", ") t)"},
	}
}

func nestings() []nesting {
	return append(expressionNestings(),
		nesting{"", "1", " UNION SELECT 1,2"}, nesting{"", "1", " case UNION SELECT 1 end UNION SELECT 1"},
		nesting{"", "1 FROM t", " JOIN t ON a AND b"}, nesting{"", "1 FROM t", " CROSS JOIN t"})
}

func TestDeepStatementsAreRefused(t *testing.T) {
	for _, n := range nestings() {
		if _, err := Parse(n.sql(50)); err != nil {
			t.Errorf("%v, 50 deep: %v", n, err)
		}
		if _, err := Parse(n.sql(maxHeight + 1)); !errors.Is(err, errTooDeep) {
			t.Errorf("%v: %v", n, err)
		}
	}
}

func TestDeepAndWideIsRefused(t *testing.T) {
	wide := nesting{"f(", strings.Repeat("1,", 150_000) + "1", ")"}
	if _, err := Parse(wide.sql(400)); !errors.Is(err, errTooDeep) {
		t.Error(err)
	}
}

func messageDepth(message proto.Message) (depth int) {
	Children(message, func(child proto.Message) { depth = max(depth, messageDepth(child)) })
	return depth + 1
}

// Whatever passes the bound has a tree far from the depth that crashes.
func TestMixturesStayShallow(t *testing.T) {
	random, kinds := rand.New(rand.NewPCG(1, 2)), expressionNestings()
	accepted, refused := 0, 0
	for range 60 {
		core := "1"
		for range 1 + random.IntN(10) {
			n := kinds[random.IntN(len(kinds))]
			n.core = core
			core = "(" + n.sql(random.IntN(200)) + ")"
		}
		s, err := Parse(core)
		switch {
		case errors.Is(err, errTooDeep):
			refused++
		case err != nil:
			t.Fatal(err)
		case messageDepth(s.Tree) > 4*maxHeight:
			t.Fatalf("accepted a tree of depth %d", messageDepth(s.Tree))
		default:
			accepted++
		}
	}
	if accepted == 0 || refused == 0 {
		t.Errorf("accepted %d and refused %d; the test needs both", accepted, refused)
	}
}
