package postgres

import (
	"slices"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// withhold takes Postgres's words out of the error of a write, if they may quote a
// value that the policy masks, denies or distrusts.
func withhold(e *pgexec.ServerError, risk policy.ErrorRisk) {
	// Outside the target, this is what the statement itself computed, or what one of
	// the target's triggers has to say.
	own := e.Depth == 0 || e.Depth == 1 && e.Raised
	switch {
	case quotesNoValue(e):
		return
	case risk == policy.RiskInTokens:
		withholdForTokens(e)
		return
	case !e.Running || risk == policy.RiskNone || risk == policy.RiskElsewhere && own:
		return
	}
	e.Message = kindOf(e) + "; Postgres's message is withheld, as it may quote a value that the policy protects"
	e.Hint = "Nothing was changed. If the statement's own expressions work in a SELECT, the cause is an index, a generated column, " +
		"a check, a trigger or a cascade. A database administrator can find the message in the server's log."
	e.Constraint, e.Position = "", 0
}

// withholdForTokens keeps only an error about the statement's text, or the count of its parameters.
func withholdForTokens(e *pgexec.ServerError) {
	if e.Parsing && (e.Position > 0 || e.Class() == "42") || e.SQLState == "08P01" {
		return
	}
	e.Message = kindOf(e) + "; Postgres's message is withheld, as it may quote what a mask token stands for"
	e.Hint = "Nothing was changed. A token's value may not suit its column's type. If the statement fails without its tokens too, you get the message."
	e.Constraint, e.Position = "", 0
}

// problemFrom has Postgres's words after lead, for a person.
func problemFrom(lead string, e *pgexec.ServerError) tool.Problem {
	if !e.Running || quotesNoValue(e) {
		return tool.Problem{Message: lead + e.Error()}
	}
	return tool.Problem{Message: lead + e.Error(), Table: tool.AnyTable}
}

// quotesNoValue holds for the errors whose message names objects at most. Postgres
// puts their values in the detail, which is never passed on.
func quotesNoValue(e *pgexec.ServerError) bool {
	switch {
	case e.Raised:
		return false
	case e.Class() == "42" || e.Class() == "0A":
		// A function can build SQL from a value, and a cast can take one for a name.
		return e.Depth == 0 && !isUnknownName(e) && e.SQLState != "42601" || e.SQLState == "42501"
	}
	return slices.Contains([]string{"21", "23", "25", "27", "2B", "40", "44", "53", "55", "57"}, e.Class()) ||
		e.SQLState == "22001" || e.SQLState == "22012"
}

func isUnknownName(e *pgexec.ServerError) bool {
	return slices.Contains([]string{"42P01", "42704", "42883", "42725", "42602", "3F000"}, e.SQLState)
}

func kindOf(e *pgexec.ServerError) string {
	switch {
	case e.Raised:
		return "a trigger or a function refused the write"
	case e.SQLState == "22P02":
		return "a value has invalid input syntax for its type"
	case e.SQLState == "22003":
		return "a number is out of range"
	case e.SQLState == "22007" || e.SQLState == "22008":
		return "a date or a time is invalid"
	case isUnknownName(e):
		return "a table, a type, a function or a constraint was not found"
	case e.Class() == "22":
		return "a value is invalid"
	}
	return "the statement failed"
}
