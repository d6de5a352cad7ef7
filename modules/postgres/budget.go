package postgres

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/policy"
)

// budget is nil if the policy has none. A database's profiles share one count.
func (db *database) budget() *tool.Budget {
	bounds := db.policy.Budgets()
	if bounds == (policy.Budgets{}) {
		return nil
	}
	return &tool.Budget{Name: db.name, RowsPerDay: bounds.RowsPerDay, BytesPerDay: bounds.BytesPerDay}
}

// budget lets statements that return no rows run when it is spent.
func (s *changeSet) budget() *tool.Budget {
	b := s.db.budget()
	if b != nil {
		b.OnlyErrors = !slices.ContainsFunc(s.statements, func(st statement) bool { return st.ReturnsRows })
	}
	return b
}
