package policy

import (
	"cmp"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
)

// A viewStep is trusted if the policy names it, or a view that it is read through.
type viewStep struct {
	name    Name
	trusted bool
}

// view checks the functions in a view, and in those that it reads. Naming a
// view allows them, as it does its tables, but never lifts a mask or a row filter, which a
// function could read around.
func (q *functionCheck) view(at viewStep, seen map[viewStep]bool) *denial {
	relation := q.catalog.relation(at.name)
	if !relation.isView() || isSystem(at.name) || seen[at] {
		return nil
	}
	seen[at] = true
	trusted, masked := at.trusted || q.policy.byName(at.name).key != "", q.policy.rewrites()
	if trusted && !masked {
		return nil
	}
	calls := q.policy.closedCalls(relation)
	if trusted {
		calls = slices.DeleteFunc(slices.Clone(calls), readsSetting)
	}
	via := "the view `" + at.name.String() + "`"
	for _, call := range calls {
		how := builtin.Reaches(call.Name, 0)
		if how != "" && (!masked || readsSetting(call)) {
			return dangerous("%s %s. To allow the view, set `%s: read` under `table_access.tables`", subject(call.Name, via), how, at.name)
		}
	}
	if denied := cmp.Or(q.calledBy(calls, via), q.domainChecks(relation.Casts)); denied != nil {
		return denied
	}
	for _, read := range relation.Reads {
		if denied := q.view(viewStep{read, trusted}, seen); denied != nil {
			return denied
		}
	}
	return nil
}

// readsSetting holds for what views often filter on, and which shows no column.
func readsSetting(function Name) bool { return function.Name == "current_setting" }

// readsNothing reports whether f is one SELECT without tables, or an aggregate
// of such, that calls only what passes too.
func (q *functionCheck) readsNothing(f *function) bool {
	if passes, seen := q.visited[f]; seen {
		return passes
	}
	if q.visited == nil {
		q.visited = map[*function]bool{}
	}
	q.visited[f] = false
	body := f.body(q.catalog)
	q.visited[f] = q.domainChecks(f.Uses) == nil &&
		(len(f.Calls) > 0 && q.calledBy(f.Calls, "") == nil || body != nil && q.statement(body) == nil)
	return q.visited[f]
}
