package postgres

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
)

// A plan keeps a call's arguments, and not its statement, which an upgrade can replace. So its
// target names the revision: the gateway compares targets before a trial, and to find the plan
// of a retry. Rows alone would not do, as a write that was never tried has none.

// tiedToRevision makes a plan hold for one statement and one set of attributes.
func (q *savedQuery) tiedToRevision(step tool.Step, caller tool.Caller, bound manifest.Bound) tool.Step {
	attributes := maps.Clone(bound.Attributes)
	maps.Copy(attributes, step.Attributes)
	step.Attributes = attributes

	revision := fmt.Sprintf(" (%s, revision %s)", q.name, q.revision)
	trial, run := step.Trial, step.Run
	step.Trial = func(ctx context.Context, by tool.TrialStarter) (tool.Effect, error) {
		effect, err := trial(ctx, by)
		effect.Target += revision
		return effect, q.reworded(ctx, caller, err)
	}
	step.Preview = func(ctx context.Context) (tool.Effect, error) { return step.Trial(ctx, tool.ByAgent) }
	step.Run = func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		if scope.Approval != nil {
			approval := *scope.Approval
			if approval.Effect == nil || !strings.HasSuffix(approval.Effect.Target, revision) {
				return tool.Result{}, differs(tool.Problem{Message: "an upgrade has changed the statement of " + q.name + " or its parameters"})
			}
			shown := *approval.Effect
			shown.Target = strings.TrimSuffix(shown.Target, revision)
			approval.Effect, scope.Approval = &shown, &approval
		}
		result, err := run(ctx, scope)
		if err == nil {
			result.Rules += q.rulesOf(bound)
		}
		return result, err
	}
	return step
}

// rulesOf follows the Rules of a result, which tell nothing of a statement that has no mask.
func (q *savedQuery) rulesOf(bound manifest.Bound) string {
	return fmt.Sprintf(" %s %x", q.revision, sha256.Sum256(fmt.Appendf(nil, "%q %q", q.facts.Database, bound.Attributes)))
}

// recall withholds the rows of another revision, as today's statement can't answer for them.
func (q *savedQuery) recall(ctx context.Context, call tool.Call, kept tool.Result) (tool.Result, error) {
	bound, denial := q.Bind(call.Args, call.Caller.Attributes)
	rules, same := strings.CutSuffix(kept.Rules, q.rulesOf(bound))
	db := q.db
	if denial != nil || !same {
		db = nil
	}
	why := "the policy, the module's profile or your attributes have changed since."
	if !slices.Contains(strings.Fields(kept.Rules), q.revision) {
		why = "an upgrade has since changed the statement of " + q.name + " or its parameters."
	}
	kept.Rules, call = rules, q.asQuery(call, bound, q.name)
	return recall(ctx, db, call.Caller, kept, []sent{sentIn(call.Args)}, why)
}
