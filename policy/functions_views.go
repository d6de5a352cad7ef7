package policy

import (
	"cmp"
	"slices"

	"github.com/gatehouse/gatehouse/policy/internal/builtin"
)

// A viewStep is vouched for if the policy names it, or a view that it is read through.
type viewStep struct {
	name    Name
	vouched bool
}

// view judges the functions in a view, and in those that it reads. Naming a
// view allows them, as it does its tables, but never lifts a mask, which a
// function could read around.
func (q *inquiry) view(at viewStep, seen map[viewStep]bool) *denial {
	relation := q.catalog.relation(at.name)
	if !relation.isView() || isSystem(at.name) || seen[at] {
		return nil
	}
	seen[at] = true
	vouched, masked := at.vouched || q.policy.byName(at.name).key != "", len(q.policy.masks) > 0
	if vouched && !masked {
		return nil
	}
	calls := relation.Calls
	if vouched {
		calls = slices.DeleteFunc(slices.Clone(calls), readsSetting)
	}
	via := "the view `" + at.name.String() + "`"
	for _, call := range calls {
		how := builtin.Reaches(call.Name, 0)
		if how != "" && (!masked || readsSetting(call)) {
			return dangerous("%s %s. To allow the view, set `%s: read` under `table_access.tables`", subject(call.Name, via), how, at.name)
		}
	}
	if objection := cmp.Or(q.behind(calls, via), q.domainChecks(relation.Casts)); objection != nil {
		return objection
	}
	for _, read := range relation.Reads {
		if objection := q.view(viewStep{read, vouched}, seen); objection != nil {
			return objection
		}
	}
	return nil
}

// readsSetting holds for what views often filter on, and which shows no column.
func readsSetting(function Name) bool { return function.Name == "current_setting" }

// readsNothing reports whether f is one SELECT without tables, or an aggregate
// of such, that calls only what passes too.
func (q *inquiry) readsNothing(f *function) bool {
	if passes, seen := q.visited[f]; seen {
		return passes
	}
	if q.visited == nil {
		q.visited = map[*function]bool{}
	}
	q.visited[f] = false
	body := f.body(q.catalog)
	q.visited[f] = q.domainChecks(f.Uses) == nil &&
		(len(f.Calls) > 0 && q.behind(f.Calls, "") == nil || body != nil && q.statement(body) == nil)
	return q.visited[f]
}
