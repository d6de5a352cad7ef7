package policyfile

import (
	"math"

	"github.com/gatehouse/gatehouse/policy/internal/yamltree"
)

// Budgets bound what one person's agents are given in a day. Zero is no bound.
type Budgets struct{ RowsPerDay, BytesPerDay int64 }

func (d *decoder) budgets(section yamltree.Node) (b Budgets) {
	for _, n := range d.mapping(section) {
		switch n.Key {
		case "rows_per_day":
			b.RowsPerDay = d.budget(n)
		case "bytes_per_day":
			b.BytesPerDay = d.budget(n)
		default:
			d.unknown(n, "rows_per_day", "bytes_per_day")
		}
	}
	return b
}

func (d *decoder) budget(n yamltree.Node) int64 {
	value, _ := n.Value.(uint64)
	if value == 0 || value > math.MaxInt64 {
		d.fail(n, "`%s` must be a whole number above 0; leave it out for no bound", n.Key)
		return 0
	}
	return int64(value)
}
