package gateway

import (
	"context"

	"github.com/gatehouse/gatehouse/gateway/internal/budget"
	"github.com/gatehouse/gatehouse/oauth/identity"
	"github.com/gatehouse/gatehouse/store"
)

// A BudgetUse is what one person's agents were given today under one tool.Budget.
type BudgetUse = budget.Use

// BudgetUses lists today's use of one person, or of everyone if user is empty.
func BudgetUses(ctx context.Context, s *store.Store, user string) ([]BudgetUse, error) {
	return budget.Today(ctx, s, user)
}

// ResetBudget sets a person's use of a budget today to zero, as the operator. An empty
// name stands for every budget.
func ResetBudget(ctx context.Context, s *store.Store, user, name string) error {
	return s.Write(ctx, func(tx *store.Tx) error { return budget.Reset(ctx, s, tx, identity.Operator, user, name) })
}
