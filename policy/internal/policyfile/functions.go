package policyfile

import (
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

func (d *decoder) functions(section yamltree.Node) (allowed []string) {
	for _, n := range d.mapping(section) {
		if n.Key != "allow" {
			d.unknown(n, "allow")
			continue
		}
		for _, item := range d.list(n, "[public.film_in_stock]") {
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
