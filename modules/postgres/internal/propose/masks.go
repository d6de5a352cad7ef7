package propose

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy"
)

// A columnID is a table's oid and a column's number in it.
type columnID struct{ Table, Column int64 }

type proposedColumn struct {
	ID         columnID
	Name, Type string
	// Category is pg_type.typcategory.
	Category string
	// Key means that a primary or foreign key includes the column.
	Key bool
	// References are the columns that its foreign keys point to.
	References []columnID
	Readable   bool

	// content is empty unless the column looks personal or secret.
	content policy.Content
	// sampled says that values showed the content, and amongText that they have more than that.
	sampled, amongText bool
}

func noteContents(tables []proposedTable, unreviewed []policy.UnreviewedColumn) {
	contents := map[[3]string]policy.Content{}
	for _, c := range unreviewed {
		contents[[3]string{c.Table.Schema, c.Table.Name, c.Column}] = c.LooksLike
	}
	for _, table := range tables {
		for i, c := range table.Columns {
			table.Columns[i].content = contents[[3]string{table.Schema, table.Name, c.Name}]
		}
	}
}

// hashedKeys finds the keys to hide. Both ends of a foreign key hold the same
// values, so they are hashed together, which also keeps their join working.
func hashedKeys(tables []proposedTable) map[columnID]bool {
	var found []columnID
	linked := map[columnID][]columnID{}
	for _, table := range tables {
		for _, c := range table.Columns {
			if c.Key && c.content != "" && !c.onlyRefers() {
				found = append(found, c.ID)
			}
			for _, other := range c.References {
				linked[c.ID], linked[other] = append(linked[c.ID], other), append(linked[other], c.ID)
			}
		}
	}
	hashed := map[columnID]bool{}
	for i := 0; i < len(found); i++ {
		if id := found[i]; !hashed[id] {
			hashed[id] = true
			found = append(found, linked[id]...)
		}
	}
	return hashed
}

// onlyRefers holds for a foreign key that is a row's id or a code from a list, whatever its name.
func (c proposedColumn) onlyRefers() bool {
	return len(c.References) > 0 && (c.Category == "N" || c.Category == "D" ||
		slices.Contains([]policy.Content{policy.ContentBearerID, policy.ContentLocality, policy.ContentPostcode, policy.ContentEmployer}, c.content))
}

// mask is the entry to propose, as YAML, or empty if the column needs none.
func (c proposedColumn) mask(hashedKey bool) string {
	switch {
	case hashedKey:
		return "consistent-hash"
	case c.content == "":
		return ""
	case c.Key:
		return "none  # it refers to another table"
	case c.content == policy.ContentSecret && c.Category == "E":
		return "none  # it is one of a fixed list"
	case c.content == policy.ContentBearerID:
		return "consistent-hash"
	case c.content == policy.ContentBirth && (c.Type == "date" || strings.HasPrefix(c.Type, "timestamp")):
		return "{t: generalize, granularity: year}"
	case c.Category != "S":
		return "null-out"
	case c.amongText:
		return "full-redact"
	case c.content == policy.ContentPhone && slices.Contains([]string{"text", "character varying", "character"}, c.Type):
		return "{t: partial, keepEnd: 4}"
	case slices.Contains([]policy.Content{policy.ContentEmail, policy.ContentName, policy.ContentLocality, policy.ContentEmployer}, c.content):
		// People join and group by these.
		return "consistent-hash"
	}
	return "full-redact"
}
