package dispatch

import (
	"encoding/json"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/gateway/internal/budget"
	"github.com/gatehouse/gatehouse/gateway/internal/contract"
	"github.com/gatehouse/gatehouse/gateway/tool"
)

// budget is nil unless an agent calls under one.
func (c *call) budget() *tool.Budget {
	if c.step.Denial != nil || !c.principal.Caller.IsAgent() {
		return nil
	}
	return c.step.Budget
}

// needsBudget is false for a retry, which must learn of its plan. Recall guards the rows.
func (c *call) needsBudget() bool {
	return c.budget() != nil && !c.step.Budget.OnlyErrors && c.earlier == nil
}

// denial is the provider's, or else the budget's.
func (c *call) denial() *tool.Denial {
	if c.step.Denial != nil {
		return c.step.Denial
	}
	return c.spent
}

// decideBudget goes by what this process knows, and has the decision's commit bring back the rest.
func (d *Dispatcher) decideBudget(c *call) {
	c.spent = nil
	if b := c.budget(); b != nil {
		if denial := d.Budgets.Refresh(c.principal.Caller.User, *b, c.principal.Generation); c.needsBudget() {
			c.spent = denial
		}
	}
}

// confirmBudget follows that commit, and decides once more if another process has spent the budget.
func (d *Dispatcher) confirmBudget(c *call) error {
	if c.spent != nil || !c.needsBudget() {
		return nil
	}
	if c.spent = d.Budgets.Check(c.principal.Caller.User, *c.step.Budget); c.spent == nil {
		return nil
	}
	return d.recordDecision(c)
}

// spend counts data that is about to leave, or returns why it must not.
func (d *Dispatcher) spend(user string, b tool.Budget, rows int64, data []byte) *tool.Denial {
	defer d.Audit.SaveBudgets()
	return d.Budgets.Spend(user, b, budget.Amount{Rows: max(rows, 0), Bytes: int64(len(data))})
}

// spendResult covers a budget that other calls have spent while this one ran. A read is
// then denied after all. A write has happened, so it only loses its result.
func (d *Dispatcher) spendResult(c *call, result tool.Result) tool.Result {
	if !c.needsBudget() {
		return result
	}
	denial := d.spend(c.principal.Caller.User, *c.step.Budget, result.RowsReturned, result.JSON)
	if denial == nil {
		return result
	}
	if !c.step.Writes {
		c.spent = denial
	}
	result.JSON, result.Personal, result.RowsReturned = withheldByBudget(denial, !c.step.Writes), nil, 0
	return result
}

// spendError returns the body of an error, or its message alone if the budget is spent.
func (d *Dispatcher) spendError(c *call, known *tool.Error, body json.RawMessage) json.RawMessage {
	if b := c.budget(); b != nil {
		if denial := d.spend(c.principal.Caller.User, *b, 0, body); denial != nil {
			return plainBody{Status: "error", Error: known.Message, Note: "The rest of the error is withheld. " + denial.Reason}.encode()
		}
	}
	return body
}

// spendOutcome counts a plan's result each time that it is given.
func (d *Dispatcher) spendOutcome(p *approval.Plan, outcome approval.Outcome) approval.Outcome {
	if b := outcome.Budget; b != nil && !b.OnlyErrors {
		if denial := d.spend(p.User, *b, outcome.Rows, outcome.Result); denial != nil {
			return approval.Outcome{Result: withheldByBudget(denial, p.IsEgressRead())}
		}
	}
	return outcome
}

func withheldByBudget(denial *tool.Denial, onlyRead bool) json.RawMessage {
	status, note := "applied", "The write was applied, so do not repeat it. Its result is withheld."
	if onlyRead {
		status, note = "withheld", "The read ran. Its result is withheld."
	}
	encoded, _ := contract.Object(struct { // it has only text
		Status string `json:"status"`
		Rule   string `json:"policy_rule"`
		Reason string `json:"reason"`
		Note   string `json:"note"`
	}{status, denial.Rule, denial.Reason, note})
	return encoded
}
