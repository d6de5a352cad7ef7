package policyfile

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

func (d *decoder) functions(section yamltree.Node) (allowed []string) {
	for _, n := range d.mapping(section) {
		items, isList := n.Value.(yamltree.List)
		if n.Key != "allow" {
			d.unknown(n, "allow")
			continue
		} else if !isList && n.Value != nil {
			d.fail(n, "`allow` must be a list, such as [public.film_in_stock]")
		}
		for _, item := range items {
			text, _ := item.Value.(string)
			if parts := strings.Split(text, "."); len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsAny(text, `*"(`) {
				d.fail(item, "an allowed function must be `function` or `schema.function`, without arguments, wildcards or SQL quotes")
			}
			allowed = append(allowed, text)
		}
	}
	slices.Sort(allowed)
	return slices.Compact(allowed)
}
