package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

const (
	defaultSchema = "public"
	oldestVersion = 13
)

const readOnlyFacts = `'standby', pg_is_in_recovery(), 'readOnlyByDefault', current_setting('default_transaction_read_only')::bool`

// serverQuery takes the policy's role, a whole search path, and the schema to put
// before the role's path if there is none. Postgres itself then works out which
// schemas that means for the role. Each OFFSET keeps the steps in their order.
//
// A connection's own default may be older than the last ALTER ROLE or ALTER
// DATABASE, and SET ROLE doesn't apply the new role's, so those are looked up.
const serverQuery = `SELECT json_build_object('version', current_setting('server_version_num')::int / 10000, ` + readOnlyFacts + `,
	'path', ARRAY(SELECT name FROM unnest(current_schemas(false)) WITH ORDINALITY s (name, n)
		WHERE name <> 'gatehouse' AND name !~ '^pg_' ORDER BY n),
	'closed', ARRAY(SELECT nspname FROM pg_namespace WHERE NOT has_schema_privilege(oid, 'USAGE')))
FROM (SELECT set_config('search_path', 'pg_catalog, ' || coalesce(nullif($2, ''), concat_ws(', ', $3::text, nullif(btrim(coalesce(
		(SELECT substr(setting, length('search_path=') + 1) FROM pg_db_role_setting s LEFT JOIN pg_roles r ON r.oid = setrole, unnest(setconfig) setting
			WHERE starts_with(setting, 'search_path=') AND (setrole = 0 OR rolname IN (role.name, session_user))
				AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
			ORDER BY setrole = 0, rolname <> role.name, setdatabase = 0 LIMIT 1),
		(SELECT reset_val FROM pg_settings WHERE name = 'search_path'))), ''))), true)
	FROM (SELECT CASE WHEN EXISTS (SELECT FROM pg_roles WHERE rolname = $1::text AND pg_has_role(session_user, oid, 'MEMBER'))
		THEN set_config('role', $1, true) ELSE current_user END OFFSET 0) AS role (name) OFFSET 0) AS path`

// A server is the Postgres behind a target, as the policy's role finds it.
type server struct {
	// Version is the major one.
	Version int
	readOnlyState

	// Path has the schemas that are searched after pg_catalog. Closed has those that
	// the role may not use.
	Path, Closed []string

	// setting is Path as statements run under it.
	setting string
}

type readOnlyState struct{ Standby, ReadOnlyByDefault bool }

// readOnly says why the database takes no writes, or is empty.
func (s readOnlyState) readOnly() string {
	switch {
	case s.Standby:
		return "is a hot standby"
	case s.ReadOnlyByDefault:
		return "has default_transaction_read_only on"
	}
	return ""
}

// home is the schema that tools take if none is named.
func (s server) home() string {
	if len(s.Path) == 0 {
		return defaultSchema
	}
	return s.Path[0]
}

func (t *target) readServer(ctx context.Context, session pgexec.Session) (server, error) {
	fromURL, first, err := pgexec.SearchPathOf(t.url)
	if err != nil {
		return server{}, &pgexec.ConnectionError{Cause: err}
	}
	rows, err := inspect[server](ctx, t, session, serverQuery,
		t.role, cmp.Or(t.searchPath, fromURL), spellPath([]string{cmp.Or(first, defaultSchema)}))
	if err != nil {
		return server{}, err
	}
	s := rows[0]
	if s.Version < oldestVersion {
		return s, &pgexec.ConnectionError{Cause: fmt.Errorf("it is Postgres %d, and the SQL tools need %d or later", s.Version, oldestVersion)}
	}
	// This places temporary tables, which would otherwise come first.
	s.setting = spellPath(slices.Concat(s.Path, []string{"pg_temp"}))
	return s, nil
}

func spellPath(schemas []string) string {
	quoted := make([]string, len(schemas))
	for i, schema := range schemas {
		quoted[i] = sqlquote.Identifier(schema)
	}
	return strings.Join(quoted, ", ")
}
