package postgres

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/nearest"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/terse"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/visible"
	"github.com/gatehouse/gatehouse/policy"
)

// maxSuggestions is the most names that are offered for a wrong one, and the most wrong ones that get any.
const maxSuggestions = 3

// maxListedColumns is the most that a hint lists, if none is near.
const maxListedColumns = 20

// unknownColumn finds the name in `column "emial" does not exist` and `column c.emial does not
// exist`, and in most of their translations.
var unknownColumn = regexp.MustCompile(`^column [^"]*\.(.+) does not exist$|["«»“]\s?(.+?)\s?["«»”]|\.(\S+)`)

func (d decision) tables() (names []policy.Name) {
	for _, dotted := range d.Tables {
		schema, name, _ := strings.Cut(dotted, ".")
		names = append(names, policy.Name{Schema: schema, Name: name})
	}
	return names
}

// suggestTables names the readable tables that are nearest to those of a statement that
// are missing or denied. It does the same for both, so it can't tell them apart. It is
// empty if none is near, or if the database doesn't answer.
func (db *database) suggestTables(ctx context.Context, c tool.Caller, d decision) string {
	if d.snapshot == nil {
		return ""
	}
	wrong := slices.DeleteFunc(d.tables(), func(name policy.Name) bool { return db.shows(d.snapshot, name) })
	if len(wrong) == 0 {
		return ""
	}
	// A missing name has just renewed the snapshot, and a denied one hasn't, so the names can't come from that.
	readable, err := db.catalog.ReadableTables(ctx, ownerOf(c))
	if err != nil {
		return ""
	}
	slices.SortFunc(readable, d.snapshot.Server.Compare)
	var near [][]policy.Name
	for _, name := range wrong[:min(len(wrong), maxSuggestions)] {
		near = append(near, nearest.To(name.Name, readable, func(n policy.Name) string { return n.Name }))
	}
	s, err := db.catalog.GetIf(ctx, func(s *catalog.Snapshot) bool {
		return !slices.ContainsFunc(slices.Concat(near...), func(name policy.Name) bool { return !s.Has(name) })
	})
	if err != nil {
		return ""
	}
	var spelled []string
	for _, names := range near {
		names = slices.DeleteFunc(names, func(name policy.Name) bool { return !db.shows(s, name) })
		for _, name := range names[:min(len(names), maxSuggestions)] {
			if text := terse.Name(name.Schema) + "." + terse.Name(name.Name); !slices.Contains(spelled, text) {
				spelled = append(spelled, text)
			}
		}
	}
	return nearestSentence("tables", spelled)
}

func (db *database) shows(s *catalog.Snapshot, name policy.Name) bool {
	return s.Has(name) && db.policy.Level(s.Catalog, name) != policy.Deny
}

// suggestColumns is the hint for an unknown column. Postgres's own knows the statement's
// aliases and subqueries, but ignores rights, so it stays only where no column is closed.
func (db *database) suggestColumns(ctx context.Context, c tool.Caller, d decision, e *pgexec.ServerError) string {
	const lookUp = "describe_schema shows the columns of a table."
	tables := d.tables()
	columns, err := db.catalog.ColumnRights(ctx, ownerOf(c), tables)
	if err != nil {
		return lookUp
	}
	masks := map[policy.Name]map[string]string{}
	known := map[policy.Name][]string{}
	for _, name := range tables {
		masks[name], known[name] = db.policy.Masks(d.snapshot.Catalog, name), d.snapshot.Columns(name)
	}
	all := len(columns)
	columns = slices.DeleteFunc(columns, func(column catalog.ColumnRight) bool {
		// A column that is newer than the snapshot would seem not to be withheld.
		return !column.Readable || visible.IsWithheld(masks[column.Table][column.Name]) || !slices.Contains(known[column.Table], column.Name) ||
			!db.shows(d.snapshot, column.Table)
	})
	if len(columns) == all && e.Hint != "" {
		return e.Hint
	}
	var near []catalog.ColumnRight
	if match := unknownColumn.FindStringSubmatch(e.Message); match != nil {
		near = nearest.To(strings.Join(match[1:], ""), columns, func(column catalog.ColumnRight) string { return column.Name })
	}
	switch {
	case len(near) > 0:
		return nearestSentence("columns", spellColumns(near[:min(len(near), maxSuggestions)]))
	case len(columns) > 0 && len(columns) <= maxListedColumns:
		return "The columns that you may read: `" + strings.Join(spellColumns(columns), "`, `") + "`."
	}
	return lookUp
}

func spellColumns(columns []catalog.ColumnRight) (spelled []string) {
	for _, column := range columns {
		spelled = append(spelled, terse.Name(column.Table.Name)+"."+terse.Name(column.Name))
	}
	return spelled
}

func nearestSentence(things string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "The nearest " + things + " that you may read: `" + strings.Join(names, "`, `") + "`."
}
