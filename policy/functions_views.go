package policy

import (
	"fmt"
	"slices"
	"strings"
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
		// Views often filter on a setting, which shows no column.
		calls = slices.DeleteFunc(slices.Clone(calls), func(n Name) bool { return n.Name == "current_setting" })
	}
	objection := q.behind(calls, "the view `"+at.name.String()+"`")
	if objection == nil {
		objection = q.domainChecks(relation.Casts)
	}
	if objection != nil {
		if settled := strings.Index(objection.reason, ". No policy"); settled > 0 && !vouched {
			objection.reason = fmt.Sprintf("%s. To allow the view, set `%s: read` under `table_access.tables`", objection.reason[:settled], at.name)
			if masked && !strings.Contains(objection.reason, "`current_setting`") {
				objection.reason = objection.reason[:settled] + ". No policy with masks allows that; read the view's tables instead"
			}
		}
		return objection
	}
	for _, read := range relation.Reads {
		if objection := q.view(viewStep{read, vouched}, seen); objection != nil {
			return objection
		}
	}
	return nil
}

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
	body := f.body()
	q.visited[f] = q.domainChecks(f.Uses) == nil &&
		(len(f.Calls) > 0 && q.behind(f.Calls, "") == nil || body != nil && q.statement(body) == nil)
	return q.visited[f]
}
