package trail

import (
	"cmp"
	"context"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/internal/approval"
	"github.com/gatehouse/gatehouse/store"
)

// A Plan is what the log says of one. It outlasts the plan itself, which is
// deleted some time after it ends.
type Plan struct {
	ID    string
	State approval.State

	// First is the oldest of its rows that were read.
	First *Row

	// Outcome is how its last run ended. For a waiting plan, that run changed nothing.
	Outcome *Row

	// approved is the approval that took effect, and ended any other end.
	approved, ended *Row
}

// Decision is the row in which a person decided, or the plan lapsed. It is nil
// while the plan waits.
func (p *Plan) Decision() *Row { return cmp.Or(p.approved, p.ended) }

// Reason says why the plan did not run, or may not have.
func (p *Plan) Reason() string {
	if p.ended == nil {
		return ""
	}
	return p.ended.Fields.Reason
}

// IsVoid reports whether r is an approval after which the plan waited again.
func (p *Plan) IsVoid(r *Row) bool {
	return r.Type == store.Approval && approval.State(r.Fields.Action) == approval.Approved && (p.approved == nil || p.approved.seq != r.seq)
}

// planOf follows the rows of a call, oldest first. It returns nil if none is of a plan.
func planOf(rows []*Row) *Plan {
	start := slices.IndexFunc(rows, func(r *Row) bool { return r.Type == store.Approval })
	if start < 0 {
		return nil
	}
	p := &Plan{ID: rows[start].Fields.PlanID, State: approval.Waiting, First: rows[start]}
	for _, r := range rows[start:] {
		if p.State != approval.Approved { // a run that was seen to end outweighs a lapsed lease
			p.advance(r)
		}
	}
	if p.State == approval.Waiting {
		p.approved = nil
	}
	return p
}

// advance takes an approval for the start of a run, as an outside write is logged
// before it happens. If that fails and no row ends the plan, the plan waits again.
func (p *Plan) advance(r *Row) {
	switch r.Type {
	case store.Executed:
		p.State, p.Outcome, p.ended = approval.Approved, r, nil
	case store.Failed:
		if p.Outcome = r; p.State == approval.Running {
			p.State = approval.Waiting
		}
	case store.Approval:
		switch state := approval.State(r.Fields.Action); state {
		case approval.Approved:
			p.State, p.approved, p.Outcome = approval.Running, r, nil
		case approval.Failed, approval.Unknown:
			p.State, p.ended = state, r
		case approval.Rejected, approval.Expired, approval.Cancelled:
			p.State, p.ended, p.approved, p.Outcome = state, r, nil, nil
		}
	}
}

// addRepeatedPlans gives each retry among lines its Plan.
func (t *Trail) addRepeatedPlans(ctx context.Context, lines []Line) error {
	var ids []string
	for _, line := range lines {
		if id := line.Repeats(); id != "" {
			ids = append(ids, asStored(id))
		}
	}
	if len(ids) == 0 {
		return nil
	}
	var p params
	firstRows, err := store.Collect(ctx, t.store, scanRow, `SELECT `+listRowColumns+` FROM audit WHERE seq IN (
		SELECT min(seq) FROM audit_plans WHERE plan_id IN `+addList(&p, ids)+` AND block >= `+oldestSeq+` GROUP BY plan_id) ORDER BY seq`, p...)
	if err != nil {
		return err
	}
	byCall, err := t.rowsOfCalls(ctx, listRowColumns, firstRows)
	plans := map[string]*Plan{}
	for _, r := range firstRows {
		plans[r.Fields.PlanID] = planOf(byCall[r.QueryID])
	}
	for i, line := range lines {
		if id := line.Repeats(); id != "" {
			lines[i].Plan = plans[id]
		}
	}
	return err
}
