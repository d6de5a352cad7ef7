package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/mask"
	"github.com/gatehouse/gatehouse/policy/internal/policyfile"
)

// family has a line for a relation and for each descendant: that relation, then
// its ancestors from the nearest on.
func (s *shaper) family(name Name) (lines [][]Name) {
	c := s.catalog
	for _, member := range c.closure(name, func(n Name) []Name { return c.children[n] }) {
		lines = append(lines, c.closure(member, c.parents))
	}
	return lines
}

// closure has start, and then all that next leads to, from the nearest on.
func (c *Catalog) closure(start Name, next func(Name) []Name) []Name {
	all, seen := []Name{start}, map[Name]bool{start: true}
	for i := 0; i < len(all); i++ {
		for _, relative := range next(all[i]) {
			if !seen[relative] && c.relation(relative) != nil {
				seen[relative], all = true, append(all, relative)
			}
		}
	}
	return all
}

func (c *Catalog) parents(name Name) []Name { return c.relation(name).Parents }

// transform finds the one mask that suits all the rows of a family.
func (s *shaper) transform(family [][]Name, c mask.Column) (found mask.Transform, withheld string) {
	for _, line := range family {
		for _, name := range line {
			named := s.byTable[name.Name]
			i := slices.IndexFunc(named, func(m policyfile.ColumnMask) bool { return m.Column == c.Name && covers(m.ColumnKey, name) })
			if i < 0 {
				continue
			} else if found = cmp.Or(found, named[i].Transform); found != named[i].Transform {
				return mask.Transform{}, fmt.Sprintf("`%s` masks it in another way. Read that table, or give both the same mask under `column_masks`", name)
			}
			break
		}
	}
	if needs := found.Misfit(c.Type); needs != "" {
		return mask.Transform{}, fmt.Sprintf("its mask %s needs %s, and it is %s. To show it, choose another under `column_masks`", found.Kind, needs, c.Type)
	}
	return found, ""
}
