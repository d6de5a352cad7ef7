package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
	"github.com/gatehouse/gatehouse/policy"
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
	kind                   tool.Kind

	// facts are those of a call that never reaches the policy.
	facts tool.Facts

	// db is nil if the policy lacks the database or the profile, which whyGone then says.
	db      *database
	whyGone string
}

func (a *activePolicy) newSavedQuery(m savedModule, i int) *savedQuery {
	t, profile := m.Tools[i], m.SQL.Profile
	q := &savedQuery{
		Tool: t, name: m.NameOf(t), module: m.Module.ID, revision: t.Revision(), kind: m.Statements[i].kind(),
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

func (q *savedQuery) writes() bool { return q.kind != tool.Read }

func (q *savedQuery) tool() *tool.Tool {
	t := &tool.Tool{
		Name: q.name, Title: q.Title(), Description: strings.TrimSpace(q.Description), Input: q.Input(q.writes()),
		Access: tool.Access{Groups: []string{q.Group}, Kind: q.kind}, Prepare: q.prepare, Recall: q.recall, Refuse: refusal,
	}
	if q.Approval {
		t.Description += " A person must approve each call."
	}
	return t
}

func (q *savedQuery) wayOut() string {
	return "Tell the user: an administrator must correct the policy, the database or the module " + q.module + ". `gatehouse doctor` says more."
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
	// An agent can influence what a token stands for, so an attribute such as STORE_1 must not be taken for one.
	r.isFixed = func(param int) bool { return param < 1 || param > len(bound.Free) || !bound.Free[param-1] }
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
		step = q.tiedToRevision(step, bound)
	}
	if q.Approval && step.Hold == nil {
		step.Hold = &tool.Hold{Rule: ruleSavedApproval, Reason: "each call of " + q.name + " needs a person's approval"}
	}
	run := step.Run
	step.Run = func(ctx context.Context, scope tool.Scope) (tool.Result, error) {
		result, err := run(ctx, scope)
		return result, q.reworded(err)
	}
	return step, nil
}

// asQuery is the call as query would get it. The caller has the rights that the statement needs
// under the module's profile, in place of any of its own for SQL.
func (q *savedQuery) asQuery(call tool.Call, bound manifest.Bound, intent string) tool.Call {
	groups := slices.DeleteFunc(slices.Clone(call.Caller.Groups), func(g string) bool { return strings.HasPrefix(g, "sql.") })
	if q.db != nil {
		groups = append(groups, q.db.readers[0])
		if q.writes() {
			groups = append(groups, q.db.writers[0])
		}
	}
	slices.Sort(groups)
	call.Caller.Groups, call.Caller.Compact = groups, false
	call.Args = map[string]any{"sql": q.Statement, "params": bound.Params, "intent": intent}
	return call
}

// whyDenied gives only the policy's own reason if the statement is denied to everyone. What query
// adds to that is advice for one who may look around the database.
func (q *savedQuery) whyDenied(ctx context.Context, reason string) string {
	// Without a catalog, the call had a verdict from the text alone too.
	decisions, _ := q.db.decide(ctx, false, policy.Request{SQL: q.Statement, MayWrite: true})
	if d := decisions[0]; !d.Allowed && strings.HasPrefix(reason, d.Reason) {
		return d.Reason + " You can't change the statement of " + q.name + ". " + q.wayOut()
	}
	return reason
}

// reworded fits an error to a caller that didn't write the statement, and may not look around
// the database. A hint on a wrong name suggests others.
func (q *savedQuery) reworded(err error) error {
	failure, told := errors.AsType[*tool.Error](err)
	if !told {
		return err
	}
	if answer, ok := failure.Body.(failedAnswer); ok {
		answer.Error.Position = 0
		if state := answer.Error.SQLState; strings.HasPrefix(state, "42") && state != "42501" {
			answer.Error.Hint = fmt.Sprintf("The statement of %s no longer fits the database. %s", q.name, q.wayOut())
		} else if state == "42501" && strings.Contains(answer.Error.Hint, "describe_table") {
			answer.Error.Hint = "Nothing was changed."
		}
	}
	return err
}
