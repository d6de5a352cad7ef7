package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/pgexec"
	"github.com/gatehouse/gatehouse/policy"
	"github.com/gatehouse/gatehouse/policy/sqlquote"
)

// DefaultSchema stands in for a search path that is empty or not known.
const DefaultSchema = "public"

const oldestVersion = 13

// ReadOnlyFields are the arguments of json_build_object that give a ReadOnlyState.
const ReadOnlyFields = `'standby', pg_is_in_recovery(), 'readOnlyByDefault', current_setting('default_transaction_read_only')::bool`

// serverQuery takes the policy's role, a whole search path, and the schema to put
// before the role's path if there is none. Postgres itself then works out which
// schemas that means for the role. Each OFFSET keeps the steps in their order.
//
// A connection's own default may be older than the last ALTER ROLE or ALTER
// DATABASE, and SET ROLE doesn't apply the new role's, so those are looked up.
const serverQuery = `SELECT json_build_object('version', current_setting('server_version_num')::int / 10000, ` + ReadOnlyFields + `,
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

// A Server is the Postgres behind a Source, as the policy's role finds it.
type Server struct {
	// Version is the major one.
	Version int
	ReadOnlyState

	// Path has the schemas that are searched after pg_catalog. Closed has those that
	// the role may not use.
	Path, Closed []string

	// SearchPath is Path as statements run under it.
	SearchPath string
}

// ReadOnlyState has the reasons for which a database may take no writes.
type ReadOnlyState struct{ Standby, ReadOnlyByDefault bool }

// WhyReadOnly says why the database takes no writes, or is empty.
func (s ReadOnlyState) WhyReadOnly() string {
	switch {
	case s.Standby:
		return "is a hot standby"
	case s.ReadOnlyByDefault:
		return "has default_transaction_read_only on"
	}
	return ""
}

// FirstSchema is the schema that tools take if none is named.
func (s Server) FirstSchema() string {
	if len(s.Path) == 0 {
		return DefaultSchema
	}
	return s.Path[0]
}

// Compare puts the tables on the search path first, in its order, and then goes by name.
func (s Server) Compare(a, b policy.Name) int {
	place := func(schema string) int {
		if i := slices.Index(s.Path, schema); i >= 0 {
			return i
		}
		return len(s.Path)
	}
	return cmp.Or(cmp.Compare(place(a.Schema), place(b.Schema)), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
}

func readServer(ctx context.Context, pool *pgexec.LazyPool, source Source, session pgexec.Session) (Server, error) {
	fromURL, first, err := pgexec.SearchPathOf(source.URL)
	if err != nil {
		return Server{}, &pgexec.ConnectionError{Cause: err}
	}
	s, err := inspectOne[Server](ctx, pool, session, serverQuery,
		source.role, cmp.Or(source.searchPath, fromURL), spellPath([]string{cmp.Or(first, DefaultSchema)}))
	if err != nil {
		return Server{}, err
	}
	if s.Version < oldestVersion {
		return s, &pgexec.ConnectionError{Cause: fmt.Errorf("it is Postgres %d, and the SQL tools need %d or later", s.Version, oldestVersion)}
	}
	// This places temporary tables, which would otherwise come first.
	s.SearchPath = spellPath(slices.Concat(s.Path, []string{"pg_temp"}))
	return s, nil
}

func spellPath(schemas []string) string {
	quoted := make([]string, len(schemas))
	for i, schema := range schemas {
		quoted[i] = sqlquote.Identifier(schema)
	}
	return strings.Join(quoted, ", ")
}
