// Package propose writes a first policy for a database, from the names and types
// of its columns. It reads rows only if asked to. `gatehouse policy init` prints the result.
package propose

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/inspect"
	"github.com/gatehouse/gatehouse/policy"
)

// proposalQuery leaves out partitions and views, which take their rules from
// their tables, and what belongs to Postgres, an extension or the gateway.
const proposalQuery = `SELECT row_to_json(r) FROM (
	SELECT n.nspname AS schema, c.relname AS name, c.relkind = 'f' AS foreign, ARRAY(
		SELECT json_build_object('id', json_build_object('table', c.oid::int8, 'column', a.attnum), 'name', a.attname,
			'category', t.typcategory::text, 'type', format_type(coalesce(nullif(t.typbasetype, 0), t.oid), NULL),
			'readable', has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT'),
			'key', EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype IN ('p', 'f') AND a.attnum = ANY (k.conkey))
				OR EXISTS (SELECT FROM pg_constraint k WHERE k.confrelid = c.oid AND a.attnum = ANY (k.confkey)),
			'references', ARRAY(
				SELECT json_build_object('table', k.confrelid::int8, 'column', k.confkey[array_position(k.conkey, a.attnum)])
				FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'f' AND a.attnum = ANY (k.conkey)))
		FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
		WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum) AS columns
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'f') AND NOT c.relispartition
		AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'gatehouse')
		AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
	ORDER BY 1, 2
) r`

type proposedTable struct {
	Schema, Name string
	Foreign      bool
	Columns      []proposedColumn

	// unsampled says why a sample left out some of its columns.
	unsampled string
}

const proposalStart = `# A Gatehouse SQL policy. Review it, then name it in GATEHOUSE_POLICY_FILE.
#   gatehouse policy validate FILE
#   gatehouse policy test FILE --sql 'SELECT 1'

table_access:
  # deny, read or read_write. It also applies to tables that are created later.
  default: read
  # To give a table another level, remove its "#" and change the level.
  tables:
`

const proposalMiddle = `
guardrails:
  block_unqualified_dml: true  # no UPDATE or DELETE without a WHERE
  block_ddl: true              # no CREATE, ALTER, DROP or TRUNCATE

approvals:
  writes: true  # a person approves each write to a read_write table

undo:
  keep_days: 7  # a person can undo a write for this long

`

const (
	masksFromNames = `# Proposed from the names and types of columns; no row was read. Add what is
# missing, such as free text and JSON, in which "policy init --sample" looks.
`
	masksFromSample = `# Proposed from the names and types of columns, and a sample of their values.
# Add what is missing.
`
	masksStart = `# To show a column, change its mask to "none", which marks it as reviewed.
column_masks:
`
)

const proposalEnd = `
# Withhold each new column that looks personal or secret until it is listed above.
# unreviewed_columns: withhold

# Columns that outsiders write. After an agent reads one, its writes are held.
# labels:
#   untrusted_columns: [public.tickets.body]

# Functions written in the database that agents may call. Their bodies are trusted.
# functions:
#   allow: [public.order_total]

# Statements must filter by GATEHOUSE_TENANT_ID.
# tenant_scope: {column: tenant_id, exempt: [regions]}

# The database role that statements run as.
# role: agent_reader

# limits: {statement_timeout_ms: 30000, max_rows: 1000, max_affected_rows: 10000}

# A policy for each team, through the groups sql.NAME.read and sql.NAME.write. A section
# replaces the one above whole. A row filter keeps a person's agents to some rows.
# profiles:
#   - name: support
#     row_filters: {public.customers: "store_id = attribute('store')::int"}
`

// Policy gives the text of a policy file with every table readable, none
// writable, and a mask on each column that looks personal or secret. With
// sampled, some values count too.
func Policy(ctx context.Context, url string, sampled bool) (string, error) {
	tables, err := inspect.Query[proposedTable](ctx, url, proposalQuery)
	if err != nil {
		return "", fmt.Errorf("read the database's tables: %w", err)
	}
	open := policy.Default().Databases[0].Policy
	catalog, err := inspect.Catalog(url, open)
	if err != nil {
		return "", err
	}
	noteContents(tables, open.Unreviewed(catalog))
	source := masksFromNames
	if sampled {
		if err := sample(ctx, url, tables); err != nil {
			return "", err
		}
		source = masksFromSample
	}
	levels, masks := entries(tables)
	return proposalStart + levels + proposalMiddle + source + masksStart + masks + proposalEnd, nil
}

// entries gives the lines of `table_access.tables`, and those of `column_masks`.
func entries(tables []proposedTable) (string, string) {
	hashed := hashedKeys(tables)
	var levels, masks strings.Builder
	for _, table := range tables {
		key := yamlKey(table.Schema + "." + table.Name)
		if strings.ContainsAny(table.Schema+table.Name, `.*"`) {
			fmt.Fprintf(&levels, "    # A policy can't name %s, so it has the default level and no masks.\n", key)
			continue
		}
		fmt.Fprintf(&levels, "    # %s: read\n", key)
		if table.unsampled != "" {
			fmt.Fprintf(&masks, "  # %s was not sampled in full: %s.\n", key, table.unsampled)
		}
		heading := "  " + key + ":\n"
		for _, column := range table.Columns {
			if mask := column.mask(hashed[column.ID]); mask != "" && !strings.ContainsAny(column.Name, `*"`) {
				if column.sampled {
					mask += "  # a sampled value has " + string(column.content)
				}
				fmt.Fprintf(&masks, "%s    %s: %s\n", heading, yamlKey(column.Name), mask)
				heading = ""
			}
		}
	}
	return levels.String(), masks.String()
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*$`)

// yamlKey keeps a name on one line, and from being read as YAML. Go's escapes
// are also YAML's.
func yamlKey(name string) string {
	if plainKey.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}
