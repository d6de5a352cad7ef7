package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/reach"
)

// A changeSet is allowed statements that run in one transaction: those of a call of write,
// or a query that writes.
type changeSet struct {
	db         *database
	caller     tool.Caller
	session    pgexec.Session
	statements []statement
	// listed says that the call gave a list, so its answer is one, and its errors name a statement.
	listed bool
}

// A statement is one of an agent's, as it was decided.
type statement struct {
	decision
	params []any
	// operands are the settings from which it reads values for `token` columns. unusedToken
	// is one that it has anywhere else.
	operands    []pgexec.Local
	unusedToken string
	// saved says that it is a saved query's, so the caller can neither see nor change it.
	saved bool
}

func (db *database) newChangeSet(c tool.Caller, statements []statement, listed bool) *changeSet {
	return &changeSet{db: db, caller: c, session: db.showingSession(c, statements[0].snapshot), statements: statements, listed: listed}
}

// step is held, and contains its caller, if any statement would be or would.
func (s *changeSet) step(facts tool.Facts) tool.Step {
	step := tool.Step{
		Facts: facts, Run: s.run, Trial: s.try, Approvers: s.db.approvers, Budget: s.budget(),
		Attributes: s.db.attributesUsed(s.caller, s.statements...),
	}
	step.Preview = func(ctx context.Context) (tool.Effect, error) { return s.try(ctx, tool.ByAgent) }
	for i, st := range slices.Backward(s.statements) {
		if step.Writes = step.Writes || st.Writes; st.Untrusted != "" {
			step.Untrusted = st.Untrusted
		}
		step.Secret = cmp.Or(st.Secret, step.Secret)
		if st.Hold != "" {
			step.Hold = &tool.Hold{Rule: string(st.Hold), Reason: s.about(i, st.Reason)}
		}
	}
	return step
}

// about says which statement a sentence is about, if there is a list.
func (s *changeSet) about(i int, sentence string) string {
	if !s.listed {
		return sentence
	}
	return aboutStatement(i, sentence)
}

func aboutStatement(i int, sentence string) string {
	return fmt.Sprintf("Statement %d: %s", i+1, sentence)
}

func (s *changeSet) changesSchema() bool {
	return slices.ContainsFunc(s.statements, func(st statement) bool { return st.ChangesSchema })
}

// whyNeverTried is empty unless it changes the schema.
func (s *changeSet) whyNeverTried() string {
	switch {
	case slices.ContainsFunc(s.statements, func(st statement) bool { return st.StatementType == "TRUNCATE" }):
		return "TRUNCATE removes every row without reading it"
	case s.changesSchema():
		return "it is a schema change"
	}
	return ""
}

// tables are those that the statements name.
func (s *changeSet) tables() (names []string) {
	for _, st := range s.statements {
		names = append(names, st.Tables...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// binding is what an approval is tied to, whatever the rows.
func (s *changeSet) binding() string { return fmt.Sprintf("%s %q", s.db.address, s.tables()) }

func (s *changeSet) run(ctx context.Context, scope tool.Scope) (tool.Result, error) {
	keeps := s.db.policy.KeepUndo() > 0
	x := &execution{changeSet: s, captures: keeps, limited: scope.Approval == nil, definitions: &s.db.definitions}
	x.options.TriggerRows = keeps
	check, err := s.approved(scope.Approval)
	if err != nil {
		return tool.Result{}, err
	} else if check != nil {
		x.captures, x.definitions, x.options.Shown = true, new(reach.Cache), s.db.shown(s.caller, s.statements[0].snapshot)
	}
	err = x.perform(ctx, (*pgexec.Pool).Write, func(*pgexec.Tx) error {
		if check != nil && x.uncaptured != "" {
			return differs(tool.Problem{Message: "its rows can't be checked now, as " + x.uncaptured})
		} else if check != nil {
			if problems := check(x.steps); problems != nil {
				return differs(problems...)
			}
		}
		return s.keep(ctx, scope.Journal, x)
	})
	if err != nil {
		return tool.Result{}, s.failed(ctx, err, scope.Approval != nil)
	}
	return s.result(x, scope.AuditID), nil
}

// A statementError is the failure of one statement of a change set.
type statementError struct {
	index int
	error
}

func (e statementError) Unwrap() error { return e.error }

// failed is the error of a change set, for the agent. An approved one keeps waiting if its
// failure is one that its trial would have met: the data or the schema must have moved.
func (s *changeSet) failed(ctx context.Context, err error, approved bool) error {
	at, named := errors.AsType[statementError](err)
	if !named {
		at.index = len(s.statements) - 1
	}
	ran := s.statements[:at.index+1]
	if errors.Is(err, pgexec.ErrStale) && slices.ContainsFunc(ran[:at.index], func(st statement) bool { return st.ChangesSchema }) {
		s.db.catalog.Invalidate()
		return (&problem{SQLState: "40001", Statement: at.index + 1, Hint: "Nothing was changed. Send the schema change in a call of its own.",
			Message: "The statement uses what an earlier one has redefined, so the policy can't check it."}).toolError()
	}
	e, fromServer := errors.AsType[*pgexec.ServerError](err)
	if fromServer {
		// An earlier statement may have copied a protected value, or left a trigger for the end.
		d := ran[at.index].decision
		for _, st := range ran {
			d.ErrorRisk = max(d.ErrorRisk, st.ErrorRisk)
		}
		s.db.explain(ctx, s.caller, d, e)
	}
	switch {
	case approved && fromServer && (e.MetLock() || e.SQLState == "40001"):
		return &tool.Error{Class: tool.ClassConflict, Locked: true, Message: "Another transaction holds the rows, so nothing was changed."}
	case approved && fromServer && !e.Raised && slices.Contains([]string{"21", "22", "42"}, e.Class()):
		return differs(problemFrom("it would now fail: ", e))
	}
	failure := s.db.failed(err)
	if known, ok := errors.AsType[*tool.Error](failure); ok && s.listed && named {
		if answer, ok := known.Body.(failedAnswer); ok {
			answer.Error.Statement, known.Message = at.index+1, s.about(at.index, known.Message)
		}
	}
	return failure
}
