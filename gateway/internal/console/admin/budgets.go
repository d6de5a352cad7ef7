package admin

import (
	"errors"
	"net/http"

	"github.com/gatehouse/gatehouse/gateway/internal/budget"
	"github.com/gatehouse/gatehouse/gateway/internal/console/page"
	"github.com/gatehouse/gatehouse/store"
)

type budgetsPage struct{ Uses []budget.Use }

func (budgetsPage) Template() string { return "budgets.html" }

func (p Pages) showBudgets(v *page.Visit) error {
	uses, err := budget.Today(v.Ctx, p.Dispatcher.Store, "")
	if err != nil {
		return err
	}
	return v.Render(http.StatusOK, budgetsPage{uses})
}

func (p Pages) resetBudget(v *page.Visit) error {
	err := p.writeAsAdmin(v, func(tx *store.Tx) error {
		return budget.Reset(v.Ctx, p.Dispatcher.Store, tx, v.User(), v.Field("user"), v.Field("budget"))
	})
	if errors.Is(err, budget.ErrNoUse) {
		return page.NewError(http.StatusNotFound, "No such use was counted today, so there is nothing to reset.")
	} else if err != nil {
		return err
	}
	return v.RedirectWithNotice("/manage/budgets", "The budget is reset, from the next call on.")
}
