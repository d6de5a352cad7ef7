package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/gatehouse/gatehouse/gateway/tool"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/manifest"
	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
)

// A checkedStatement is what the policy and Postgres said of a saved query at install. A call is
// decided anew, so most of it is for the person who reviews the install.
type checkedStatement struct {
	Writes   bool `json:"writes,omitempty"`
	OnlyAdds bool `json:"only_adds,omitempty"`

	// Changes has the tables that it writes to, and Reads the others.
	Changes []string `json:"changes,omitempty"`
	Reads   []string `json:"reads,omitempty"`
	// Types has Postgres's for each parameter.
	Types []string `json:"types,omitempty"`
	// Rules has a sentence for each thing that the policy does to it.
	Rules []string `json:"rules,omitempty"`
}

// checkSaved checks a manifest against a database under its profile, and runs no statement.
func (db *database) checkSaved(ctx context.Context, m *manifest.Manifest) (savedPin, error) {
	c, pin := m.Checker(), savedPin{Database: db.name, Address: db.address}
	// The tables may be as new as the manifest.
	db.catalog.Invalidate()
	for i, t := range m.Tools {
		at := fmt.Sprint("tool.", i)
		decisions, err := db.decide(ctx, false, policy.Request{SQL: t.Statement, MayWrite: true})
		d := decisions[0]
		var inferred []manifest.Inferred
		if err == nil && !d.Allowed {
			c.Add(at+".statement", "`%s` is denied by the rule %s. %s", t.Name, d.Rule, d.Reason)
			continue
		} else if err == nil {
			inferred, err = db.examine(ctx, t.Statement, d)
		}
		if e, ok := errors.AsType[*pgexec.ServerError](err); ok && d.snapshot != nil {
			c.Add(at+".statement", "Postgres refuses `%s`: %s", t.Name, strings.TrimSuffix(e.Error()+". "+e.Hint, ". "))
			continue
		} else if err != nil {
			c.Add("sql", "the statements can't be checked, as the database can't be read: %s", strings.Join(strings.Fields(err.Error()), " "))
			break
		}
		checkTypes(c, at, t, inferred)
		db.checkTokenBounds(ctx, c, at, t)
		pin.Statements = append(pin.Statements, newCheckedStatement(d.Verdict, inferred))
	}
	return pin, c.Err()
}

func checkTypes(c *manifest.Checker, at string, t manifest.Tool, inferred []manifest.Inferred) {
	if len(inferred) != len(t.Parameters) {
		c.Add(at+".statement", "`%s` declares %d parameters, and its statement takes %d; give one [[tool.parameter]] for each of $1, $2…, in order",
			t.Name, len(t.Parameters), len(inferred))
		return
	}
	for i, p := range t.Parameters {
		if !p.Fits(inferred[i]) {
			c.Add(fmt.Sprint(at, ".parameter.", i, ".type"), "`%s` has the type %s, and Postgres takes $%d for %s; change `type` or `list`, or cast $%[3]d in the statement",
				p.Name, p.TypeName(), i+1, inferred[i].Name)
		}
	}
}

// checkTokenBounds refuses a bound on a parameter that takes tokens. It would see a token's name,
// and to hold the value to it instead would tell the agent about that value.
func (db *database) checkTokenBounds(ctx context.Context, c *manifest.Checker, at string, t manifest.Tool) {
	params := make([]any, len(t.Parameters))
	for i, p := range t.Parameters {
		if params[i] = "TOKEN_1"; p.List {
			params[i] = []any{params[i]}
		}
	}
	// The catalog was read a moment ago, for the same statement.
	decisions, _ := db.decide(ctx, false, policy.Request{SQL: t.Statement, MayWrite: true, Params: &params})
	tokens := decisions[0].Tokens
	for i, p := range t.Parameters {
		meetsTokens := tokens != nil && slices.ContainsFunc(tokens.Operands, func(o policy.Operand) bool { return o.Param == i+1 })
		if key := p.TextBound(); meetsTokens && key != "" && p.Enum == nil {
			c.Add(fmt.Sprint(at, ".parameter.", i, ".", key), "`%s` is compared with or stored in a column with the mask `token`, so it takes tokens such as EMAIL_1, "+
				"and `%s` would be checked against a token's name; leave out `pattern` and `max_length`", p.Name, key)
		}
	}
}

func newCheckedStatement(v policy.Verdict, inferred []manifest.Inferred) checkedStatement {
	s := checkedStatement{Writes: v.Writes, OnlyAdds: len(v.Targets) > 0}
	for _, w := range v.Targets {
		s.Changes, s.OnlyAdds = append(s.Changes, w.Target.String()), s.OnlyAdds && !w.Updates && !w.Deletes
	}
	if v.ChangesSchema {
		s.Changes = slices.Clone(v.Tables)
	}
	slices.Sort(s.Changes)
	s.Changes = slices.Compact(s.Changes)
	s.Reads = slices.DeleteFunc(slices.Concat(v.Tables, v.Beneath), func(table string) bool { return slices.Contains(s.Changes, table) })
	for _, in := range inferred {
		s.Types = append(s.Types, in.Name)
	}
	for _, rule := range []struct {
		applies  bool
		sentence string
	}{
		{v.Masked, "The policy masks some of its columns."},
		{v.ComparesMasked != "", "It compares the masked values of " + v.ComparesMasked + ", not the real ones."},
		{v.Filtered, "A row filter limits its rows."},
		{len(v.Attributes) > 0, "The policy needs the caller's attribute " + strings.Join(v.Attributes, " and ") + "."},
		{v.Untrusted != "" || v.Secret != "", "An agent that gets its answer is contained."},
		{v.Hold != "" && v.Hold != policy.RuleMaskedRows, "The policy holds it for approval."},
	} {
		if rule.applies {
			s.Rules = append(s.Rules, rule.sentence)
		}
	}
	return s
}

// examine has Postgres prepare an allowed statement, as it was written and as it will run, and
// check the role's privileges. It returns the types of its parameters.
func (db *database) examine(ctx context.Context, written string, d decision) (inferred []manifest.Inferred, err error) {
	session := db.showingSession(tool.Caller{}, d.snapshot)
	err = db.pool.Use(func(pool *pgexec.Pool) error {
		return pool.Examine(ctx, session, func(tx *pgexec.Tx) error {
			count, err := tx.Describe(written)
			if err == nil && count > 0 {
				inferred, err = inferTypes(tx, written)
			}
			if err == nil {
				_, err = tx.Describe(d.SQL)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	// With NULL for each value and no attribute, planning may fail where no call would.
	err = db.newChangeSet(tool.Caller{}, []statement{{decision: d, params: make([]any, len(inferred))}}, false).plan(ctx)
	if e, ok := errors.AsType[*pgexec.ServerError](err); ok && e.SQLState == "42501" {
		return nil, e
	}
	return inferred, nil
}

// inferredTypes follows domains and arrays down to the type of a single value.
const inferredTypes = `WITH RECURSIVE layer (position, name, type, is_array, depth) AS (
	SELECT p.position, pg_catalog.format_type(p.type, NULL), p.type::pg_catalog.oid, false, 0
	FROM pg_catalog.pg_prepared_statements s, pg_catalog.unnest(s.parameter_types) WITH ORDINALITY AS p (type, position)
	WHERE s.name = $1
	UNION ALL
	SELECT l.position, l.name, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END, l.is_array OR t.typtype <> 'd', l.depth + 1
	FROM layer l JOIN pg_catalog.pg_type t ON t.oid = l.type
	WHERE t.typtype = 'd' OR t.typcategory = 'A'
)
SELECT DISTINCT ON (l.position) pg_catalog.json_build_object(
	'Name', l.name, 'Base', pg_catalog.format_type(t.oid, NULL), 'Array', l.is_array, 'Textual', t.typcategory = 'S')
FROM layer l JOIN pg_catalog.pg_type t ON t.oid = l.type
ORDER BY l.position, l.depth DESC`

// inferTypes takes the text of one statement, which the policy has allowed.
func inferTypes(tx *pgexec.Tx, sql string) ([]manifest.Inferred, error) {
	// A rollback leaves a prepared statement behind, so no later check may want its name.
	name := "gatehouse_saved_" + strings.ToLower(ulid.Make().String())
	tx.Queue(pgexec.Query{SQL: "PREPARE " + name + " AS " + strings.TrimLeft(sql, "; \t\r\n")})
	rows, err := tx.Rows(pgexec.Query{SQL: inferredTypes, Params: []string{name}})
	if err != nil {
		return nil, err
	}
	inferred := make([]manifest.Inferred, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row[0]), &inferred[i]); err != nil {
			return nil, fmt.Errorf("read the type of a parameter: %w", err)
		}
	}
	tx.Queue(pgexec.Query{SQL: "DEALLOCATE " + name})
	return inferred, tx.Flush()
}
