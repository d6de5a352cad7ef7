package policyfile

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

// noMask marks a column as reviewed.
const noMask mask.Kind = "none"

func (d *decoder) masks(section yamltree.Node) (masks []ColumnMask, reviewed []ColumnKey) {
	var all []ColumnMask
	for _, table := range d.mapping(section) {
		parts := strings.Split(d.tableKey(table, table.Key), ".")
		if len(parts) == 1 {
			parts = slices.Insert(parts, 0, "")
		}
		for _, column := range d.mapping(table) {
			if column.Key == "" || strings.ContainsAny(column.Key, `*"`) {
				d.fail(column, "`%s` must be a column's name, without wildcards or SQL quotes", column.Key)
			}
			all = append(all, ColumnMask{ColumnKey{parts[0], parts[1], column.Key}, d.transform(column)})
		}
	}
	slices.SortFunc(all, func(a, b ColumnMask) int {
		return cmp.Or(cmp.Compare(b.Schema, a.Schema), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Column, b.Column))
	})
	for _, m := range all {
		if m.Transform.Kind == noMask {
			reviewed = append(reviewed, m.ColumnKey)
		} else {
			masks = append(masks, m)
		}
	}
	return masks, reviewed
}

func (d *decoder) transform(column yamltree.Node) mask.Transform {
	settings, _ := column.Value.(yamltree.Mapping)
	name, isText := column.Value.(string)
	if n, ok := settings.Get("t"); ok && !isText {
		name, _ = n.Value.(string)
	}
	t := mask.Transform{Kind: mask.Kind(name)}
	known := []string{"t"}
	// setting places a missing key on the column's line.
	setting := func(key string) yamltree.Node {
		known = append(known, key)
		if n, ok := settings.Get(key); ok {
			return n
		}
		return yamltree.Node{Key: key, Line: column.Line}
	}
	switch t.Kind {
	case mask.FullRedact, mask.NullOut, mask.ConsistentHash, mask.Token, noMask:
	case mask.Partial:
		t.KeepStart, t.KeepEnd, t.Glyph = d.kept(setting("keepStart")), d.kept(setting("keepEnd")), d.glyph(setting("glyph"))
	case mask.Generalize:
		t.Unit, t.Width = d.granularity(setting("granularity"))
	case mask.Pseudonymize:
		n := setting("kind")
		if t.Shape, _ = n.Value.(string); !slices.Contains([]string{"email", "name", "first_name", "last_name", "phone"}, t.Shape) {
			d.fail(n, "pseudonymize needs `kind`: email, name, first_name, last_name or phone")
		}
	case mask.Noise:
		t.Ratio = d.ratio(setting("ratio"))
	default:
		d.fail(column, "the mask of `%s` must be full-redact, null-out, consistent-hash, token, none, or a mapping whose `t` is "+
			"partial, generalize, pseudonymize or noise", column.Key)
		return t
	}
	for _, n := range settings {
		if !slices.Contains(known, n.Key) {
			d.unknown(n, known...)
		}
	}
	return t
}

func (d *decoder) kept(n yamltree.Node) int {
	const most = 64
	count, ok := n.Value.(uint64)
	if !ok && n.Value != nil || count > most {
		d.fail(n, "`%s` must be a whole number from 0 to %d", n.Key, most)
		return 0
	}
	return int(count)
}

func (d *decoder) glyph(n yamltree.Node) string {
	if n.Value == nil {
		return "•"
	}
	text, _ := n.Value.(string)
	if runes := []rune(text); len(runes) != 1 || !unicode.IsGraphic(runes[0]) {
		d.fail(n, "`glyph` must be one visible character, in quotes")
	}
	return text
}

func (d *decoder) granularity(n yamltree.Node) (unit string, width int) {
	if unit, _ = n.Value.(string); unit == "year" || unit == "month" || unit == "day" {
		return unit, 0
	}
	if count, _ := n.Value.(uint64); count > 0 && count <= math.MaxInt32 {
		return "", int(count)
	}
	d.fail(n, "generalize needs `granularity`: year, month, day, or a whole number above 0")
	return "", 0
}

func (d *decoder) ratio(n yamltree.Node) float64 {
	const most = 10
	ratio, _ := n.Value.(float64)
	if whole, ok := n.Value.(uint64); ok {
		ratio = float64(whole)
	}
	if ratio > 0 && ratio <= most {
		return ratio
	}
	d.fail(n, "noise needs `ratio`: a number above 0 and at most %d, such as 0.1", most)
	return 0
}
