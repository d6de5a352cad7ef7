package mask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy/internal/lineage"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// returning moves each item that may reach a hidden column into a subquery, where
// a masked row has each of the target's names. The item keeps its own name.
func (r *rewriter) returning(write lineage.Return, shape *Shape) error {
	alias := aliasOf(write.Target)
	// `schema.table.column` would reach past the masked row.
	if r.replaced[write.Target] = true; !shape.Masked() {
		return nil
	}
	if r.catalog.Grammar.LacksRowVersions() {
		write.Versions = nil
	}
	for _, node := range write.List {
		item, names := node.GetResTarget(), namesIn(node)
		start, end := int(item.Location), r.statement.ItemEnd(item.Location)
		versions := slices.DeleteFunc(slices.Clone(write.Versions), func(version string) bool {
			return !names.bare[version] && names.fields[version] == nil || !names.touch(shape, version)
		})
		ref, table, isStar := r.star(item.Val, write.Target)
		switch {
		case isStar && table == "":
			list, err := returnedStar(write, shape)
			if err != nil {
				return err
			}
			r.edit(start, end, " "+list)
		case isStar && (table == alias || slices.Contains(write.Versions, table)):
			r.edit(start, end, " "+shape.storedList(table))
			r.spread[ref] = true
		case !isStar && (names.touch(shape, alias) || len(versions) > 0):
			// A column's bare name finds the innermost.
			closing := " FROM (SELECT " + shape.storedList(alias) + ") AS " + sqlquote.Identifier(alias) + ")"
			for _, version := range versions {
				// An INSERT has no old row, and a DELETE no new one.
				closing += " FROM (SELECT) AS gatehouse_one LEFT JOIN (SELECT " + shape.storedList(version) +
					" WHERE " + version + ".* IS DISTINCT FROM NULL) AS " + version + " ON true)"
			}
			r.insert(start, strings.Repeat("(SELECT ", 1+len(versions)))
			r.insert(end, closing)
		default:
			continue
		}
		if r.Masked = true; r.added > maxAdded {
			return errTooLarge
		}
	}
	return nil
}

func (s *Shape) storedList(table string) string {
	return s.list(func(c Column) string { return s.Stored(sqlquote.Identifier(table), c.Name) })
}

// star takes apart `*`, `t.*`, and `(t).*` where t is the target's whole row.
func (r *rewriter) star(value *pg.Node, target *pg.RangeVar) (ref *pg.ColumnRef, table string, ok bool) {
	if ref = value.GetColumnRef(); ref != nil {
		_, table, column := lineage.Parts(ref)
		return ref, table, column == ""
	}
	row := value.GetAIndirection().GetArg()
	if len(value.GetAIndirection().GetIndirection()) == 1 && lineage.IsStar(value) && (word(row) != "" || lineage.IsStar(row)) &&
		slices.ContainsFunc(r.reads[target], func(read lineage.Read) bool { return read.Column == lineage.All && read.Ref == row.GetColumnRef() }) {
		_, table, column := lineage.Parts(row.GetColumnRef())
		return row.GetColumnRef(), cmp.Or(column, table), true
	}
	return nil, "", false
}

func returnedStar(write lineage.Return, shape *Shape) (string, error) {
	alias := aliasOf(write.Target)
	if write.Star == nil {
		return "", fmt.Errorf("RETURNING * can't be masked on `%s` beside an item in FROM whose name or columns are not written out; "+
			"name the columns, or write `%s.*`", shape, alias)
	}
	list := make([]string, len(write.Star))
	for i, part := range write.Star {
		var columns []string
		for _, item := range part.Items {
			columns = append(columns, sqlquote.Identifier(item)+"."+sqlquote.Identifier(part.Column))
		}
		switch {
		case part.Column == "" && part.Items[0] == alias:
			list[i] = shape.storedList(alias)
		case part.Column == "":
			list[i] = sqlquote.Identifier(part.Items[0]) + ".*"
		case len(columns) == 1:
			list[i] = columns[0]
		default:
			list[i] = "COALESCE(" + strings.Join(columns, ", ") + ") AS " + sqlquote.Identifier(part.Column)
		}
	}
	return strings.Join(list, ", "), nil
}
