package policyfile

import (
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/policy/internal/rowfilter"
	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

func (d *decoder) rowFilters(section yamltree.Node) map[string]rowfilter.Condition {
	filters := map[string]rowfilter.Condition{}
	for _, table := range d.mapping(section) {
		text, _ := table.Value.(string)
		if truth, ok := table.Value.(bool); ok {
			text = fmt.Sprint(truth)
		}
		condition, err := d.condition(text)
		if strings.TrimSpace(text) == "" {
			d.fail(table, "the row filter of `%s` must be a condition in SQL, such as \"store_id = attribute('store')::int\"", table.Key)
		} else if err != nil {
			d.fail(table, "the row filter of `%s` can't be used: %v", table.Key, err)
		}
		filters[d.tableKey(table, table.Key)] = condition
	}
	return filters
}

func (d *decoder) condition(text string) (rowfilter.Condition, error) {
	if known, ok := d.conditions[text]; ok {
		return known, nil
	}
	condition, err := rowfilter.Parse(text)
	if d.conditions == nil {
		d.conditions = map[string]rowfilter.Condition{}
	}
	if err == nil {
		d.conditions[text] = condition
	}
	return condition, err
}
