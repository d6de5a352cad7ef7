package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// The denials and errors of query advise one who wrote the statement, and may look around the
// database. The caller of a saved query can do neither.

var withoutSQLAdvice = strings.NewReplacer(
	whereTokensWork, "This tool takes no token in that argument",
	" describe_table shows the row_filter that every such row must pass.", "",
	", or leave out the masked columns", "",
	"Make the statement faster, or split it up.", "Tell the user.",
	"If the statement's own expressions work in a SELECT, the cause is ", "The cause is an argument, the statement, ",
	"Read the rows to find out, before you send it again.", "Find out, or ask the user to, before you send it again.",
)

func (q *savedQuery) wayOut() string {
	return "Tell the user: an administrator must correct the policy, the database or the module " + q.module + ". `gatehouse doctor` says more."
}

// whyDenied gives only the policy's own reason if the statement is denied to everyone.
func (q *savedQuery) whyDenied(ctx context.Context, reason string) string {
	// Without a catalog, the call had a verdict from the text alone too.
	decisions, _ := q.db.decide(ctx, false, policy.Request{SQL: q.Statement, MayWrite: true})
	if d := decisions[0]; !d.Allowed && strings.HasPrefix(reason, d.Reason) {
		return d.Reason + " You can't change the statement of " + q.name + ". " + q.wayOut()
	}
	return withoutSQLAdvice.Replace(reason)
}

// reworded changes an error in place. The hint on a wrong name must go, as it suggests others.
func (q *savedQuery) reworded(ctx context.Context, c tool.Caller, err error) error {
	failure, told := errors.AsType[*tool.Error](err)
	if !told {
		return err
	}
	answer, ok := failure.Body.(failedAnswer)
	if !ok {
		return err
	}
	p := answer.Error
	p.Position, p.Hint = 0, withoutSQLAdvice.Replace(p.Hint)
	if strings.HasPrefix(p.SQLState, "42") && p.SQLState != "42501" {
		p.Hint = fmt.Sprintf("The statement of %s no longer fits the database. %s", q.name, q.wayOut())
	} else if attribute, ofType := q.faultyAttribute(ctx, c, p.SQLState); attribute != "" {
		p.Message = fmt.Sprintf("the attribute `%s` is no valid %s", attribute, ofType)
		p.Hint = fmt.Sprintf("Your arguments are not at fault. Tell the user. An administrator corrects it with `gatehouse user set-attributes NAME %s=VALUE`.", attribute)
		failure.Message = p.Message
	}
	return err
}

// faultyAttribute finds a parameter's attribute that fails by itself as a call did. It asks
// Postgres, which alone knows each type's spellings, and whose error names no parameter.
func (q *savedQuery) faultyAttribute(ctx context.Context, c tool.Caller, sqlState string) (attribute, ofType string) {
	const badValue, outsideDomain = "22", "23514"
	if !strings.HasPrefix(sqlState, badValue) && sqlState != outsideDomain {
		return "", ""
	}
	snapshot, err := q.db.catalog.Get(ctx)
	if err != nil {
		return "", ""
	}
	for i, p := range q.Parameters {
		if p.Attribute == "" {
			continue
		}
		// The type's name is Postgres's own, with any quotes that it needs.
		cast := pgexec.Query{SQL: "SELECT $1::pg_catalog.text::" + q.checked.Types[i], Params: []string{c.Attributes[p.Attribute]}}
		err := q.db.pool.Use(func(pool *pgexec.Pool) error {
			return pool.Examine(ctx, q.db.showingSession(c, snapshot), func(tx *pgexec.Tx) error {
				_, err := tx.Rows(cast)
				return err
			})
		})
		if e, ok := errors.AsType[*pgexec.ServerError](err); ok && e.SQLState == sqlState {
			return p.Attribute, q.checked.Types[i]
		}
	}
	return "", ""
}
