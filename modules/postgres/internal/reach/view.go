package reach

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/gatehouse/gatehouse/policy"
)

// A source is the column that a view's column shows unchanged.
type source struct {
	relation uint32
	number   int
}

// treeParts are the escapes and braces of a pg_node_tree, and where each result of a query comes from.
var treeParts = regexp.MustCompile(`(?s)\\.|[{}]|:resno (\d+) :resname (?:\\.|\S)+ :ressortgroupref \d+ :resorigtbl (\d+) :resorigcol (\d+)`)

// sourcesIn takes the stored query of a view, and goes by the positions of its columns.
func sourcesIn(tree string) map[int]source {
	// The view's own results are those directly inside the outermost query.
	const ownDepth = 2
	sources, depth := map[int]source{}, 0
	for _, part := range treeParts.FindAllStringSubmatch(tree, -1) {
		switch {
		case part[0] == "{":
			depth++
		case part[0] == "}":
			depth--
		case part[1] != "" && depth == ownDepth:
			// They are all digits.
			result, _ := strconv.Atoi(part[1])
			relation, _ := strconv.ParseUint(part[2], 10, 32)
			number, _ := strconv.Atoi(part[3])
			sources[result-1] = source{uint32(relation), number}
		}
	}
	return sources
}

// passOn gives the columns of a write to a view the names that they have in a relation beneath it.
// Those that come from elsewhere go by "", which no relation has.
func (r *Relation) passOn(write policy.Write, to *Relation) policy.Write {
	rename := func(columns map[string]policy.Variation) map[string]policy.Variation {
		renamed := map[string]policy.Variation{}
		for column, variation := range columns {
			name, from := "", r.sources[r.Position(column)]
			if i := slices.Index(to.Numbers, from.number); from.relation == to.OID && i >= 0 {
				name = to.Columns[i].Name
			}
			renamed[name] = max(renamed[name], variation)
		}
		return renamed
	}
	write.Inserted, write.Set = rename(write.Inserted), rename(write.Set)
	return write
}
