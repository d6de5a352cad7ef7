package manifest

import (
	"fmt"
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/gatehouse/gatehouse/policy"
)

// CheckStatements finds what is wrong with the statements under any policy, on any database.
func (m *Manifest) CheckStatements() error {
	c, anyPolicy := m.Checker(), policy.Default().Databases[0].Policy
	for i, t := range m.Tools {
		at := fmt.Sprint("tool.", i, ".statement")
		if v := anyPolicy.Decide(nil, policy.Request{SQL: t.Statement}); IsMalformed(v) {
			c.Add(at, "%s", v.Reason)
		} else if err := t.checkPlaceholders(v.StatementType); err != nil {
			c.Add(at, "`%s` %w", t.Name, err)
		}
	}
	return c.Err()
}

// IsMalformed reports whether a verdict is on a text that is not one statement.
func IsMalformed(v policy.Verdict) bool {
	return v.Rule == policy.RuleParseError || v.Rule == policy.RuleMultiStatement
}

// checkPlaceholders matches each $n with a parameter. Its error follows the tool's name.
func (t Tool) checkPlaceholders(statementType string) error {
	// Postgres's own scanner knows a $1 in a string, a comment or a name for none.
	scanned, err := pg.Scan(t.Statement)
	if err != nil {
		return fmt.Errorf("can't be read: %w", err)
	}
	used := make([]bool, len(t.Parameters))
	for _, token := range scanned.Tokens {
		if token.Token != pg.Token_PARAM {
			continue
		}
		placeholder := t.Statement[token.Start:token.End]
		switch n, _ := strconv.Atoi(placeholder[1:]); {
		// PREPARE, which tells an install the types, takes no other statements.
		case !slices.Contains([]string{"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"}, statementType):
			return fmt.Errorf("starts with %s, and only a SELECT, INSERT, UPDATE, DELETE or MERGE can have parameters", statementType)
		case n < 1 || n > len(used):
			return fmt.Errorf("has no parameter for its %s; give one for each of $1, $2…, in order", placeholder)
		default:
			used[n-1] = true
		}
	}
	if i := slices.Index(used, false); i >= 0 {
		return fmt.Errorf("has no $%d in its statement for the parameter `%s`; use it, or take it out", i+1, t.Parameters[i].Name)
	}
	return nil
}
