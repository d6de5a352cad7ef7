package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
)

const (
	ruleSavedUnavailable = "saved_query_unavailable"
	ruleSavedApproval    = "saved_query_approval"
)

// A savedQuery is one tool of a module, under one policy. Its calls are those of query, with
// the manifest's statement and the profile's rights.
type savedQuery struct {
	manifest.Tool
	name, module, revision string
	checked                checkedStatement

	// facts are those of a call that never reaches the policy.
	facts tool.Facts

	// db is nil if the policy lacks the database or the profile, which whyGone then says.
	db      *database
	whyGone string
}

func (a *activePolicy) newSavedQuery(m savedModule, i int) *savedQuery {
	t, profile := m.Tools[i], m.SQL.Profile
	q := &savedQuery{
		Tool: t, name: m.NameOf(t), module: m.Module.ID, revision: t.Revision(), checked: m.Statements[i],
		facts: tool.Facts{Tenant: a.tenant, Database: m.Database, Profile: profile},
	}
	// The agent doesn't get place's words, which list the databases and profiles that there are.
	if q.db, _ = a.place(m.Database, profile); q.db != nil {
		return q
	}
	switch {
	case a.fault != nil:
		q.whyGone = "this gateway can't use the SQL policy"
	case a.file == nil:
		q.whyGone = errNoSQLSettings.Error()
	case a.database(m.Database) == nil:
		q.whyGone = "the policy no longer has its database, `" + m.Database + "`"
	default:
		q.whyGone = "the policy no longer has its profile, `" + profile + "`"
	}
	return q
}

// kind is never Read for a tool with approval, as only a credential that may write has plans.
func (q *savedQuery) kind() tool.Kind {
	switch {
	case q.checked.Writes && !q.checked.OnlyAdds:
		return tool.Destructive
	case q.checked.Writes || q.Approval:
		return tool.Write
	}
	return tool.Read
}

func (q *savedQuery) tool() *tool.Tool {
	t := &tool.Tool{
		Name: q.name, Title: q.Title(), Description: strings.TrimSpace(q.Description), Input: q.Input(q.kind() != tool.Read),
		Access: tool.Access{Groups: []string{q.Group}, Kind: q.kind()}, Prepare: q.prepare, Recall: q.recall, Refuse: refusal,
	}
	if q.Approval {
		t.Description += " A person must approve each call."
	}
	return t
}

// A savedCall is how a saved query's request differs from an agent's own.
type savedCall struct {
	approval bool
	// free is manifest.Bound's.
	free []bool
}

// isFree takes the number of a parameter, or 0 for the constants. An agent can influence what
// a token stands for, so an attribute such as STORE_1 must not be taken for one.
func (c *savedCall) isFree(param int) bool {
	return param >= 1 && param <= len(c.free) && c.free[param-1]
}

func (q *savedQuery) prepare(ctx context.Context, call tool.Call) (tool.Step, error) {
	intent := cleanIntent(call.Text("intent"))
	r := request{db: q.db, facts: q.facts}
	r.facts.Intent = intent
	if q.db == nil {
		return r.deny(ruleSavedUnavailable, q.name+" can't run, as "+q.whyGone+". "+q.wayOut()), nil
	}
	bound, denial := q.Bind(call.Args, call.Caller.Attributes)
	if denial != nil {
		return r.deny(denial.Rule, denial.Reason), nil
	}

	// query wants an intent. Here the tool's name says enough, and the log keeps only the agent's own.
	r.facts.Intent = cmp.Or(intent, q.name)
	r.Call = q.asQuery(call, bound, r.facts.Intent)
	r.saved = &savedCall{approval: q.Approval, free: bound.Free}
	step, err := prepareQuery(ctx, r)
	step.Facts.Intent = intent
	if err != nil {
		return step, err
	}
	if step.Denial != nil {
		step.Denial.Reason = q.whyDenied(ctx, step.Denial.Reason)
		return step, nil
	}
	if step.Writes {
		step = q.tiedToRevision(step, r.Caller, bound)
	}
	if q.Approval && step.Hold == nil {
		step.Hold = &tool.Hold{Rule: ruleSavedApproval, Reason: "each call of " + q.name + " needs a person's approval"}
	}
	run := step.Run
	step.Run = func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		result, err := run(ctx, scope)
		return result, q.reworded(ctx, r.Caller, err)
	}
	return step, nil
}

// asQuery is the call as query would get it. The caller has the rights that the statement needs
// under the module's profile, in place of any of its own for SQL.
func (q *savedQuery) asQuery(call tool.Call, bound manifest.Bound, intent string) tool.Call {
	groups := slices.DeleteFunc(slices.Clone(call.Caller.Groups), func(g string) bool { return strings.HasPrefix(g, "sql.") })
	if q.db != nil {
		groups = append(groups, q.db.readers[0])
		if q.checked.Writes {
			groups = append(groups, q.db.writers[0])
		}
	}
	slices.Sort(groups)
	call.Caller.Groups, call.Caller.Compact = groups, false
	call.Args = map[string]any{"sql": q.Statement, "params": bound.Params, "intent": intent}
	return call
}
