package inspect

import (
	"context"
	"fmt"

	"github.com/gatehouse/gatehouse/modules/postgres/internal/catalog"
)

// Rights are what the database itself lets a role do.
type Rights struct {
	Role      string `json:"role"`
	Superuser bool   `json:"superuser"`
	BypassRLS bool   `json:"bypass_rls"`

	// LoginSuperuser is about the user that connects, who may then take Role.
	LoginSuperuser bool `json:"login_superuser"`

	// ReadOnly says why the database takes no writes at all, as in "is a hot standby".
	ReadOnly string `json:"-"`

	// Powers are attributes and built-in roles that reach beyond tables.
	Powers []string      `json:"powers"`
	Tables []TableRights `json:"tables"`
}

// TableRights count a right on any one column.
type TableRights struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
	Read   bool   `json:"read"`
	Write  bool   `json:"write"`
}

// Partitions and the relations of extensions are left out: nobody grants on them by hand.
const rightsQuery = `SELECT json_build_object('role', r.rolname, 'superuser', r.rolsuper, 'bypass_rls', r.rolbypassrls,
	'login_superuser', (SELECT rolsuper FROM pg_roles WHERE rolname = session_user),
	` + catalog.ReadOnlyFields + `,
	'powers', array_remove(ARRAY[CASE WHEN r.rolcreaterole THEN 'CREATEROLE' END, CASE WHEN r.rolcreatedb THEN 'CREATEDB' END,
			CASE WHEN r.rolreplication THEN 'REPLICATION' END], NULL)
		|| ARRAY(SELECT b.rolname::text FROM pg_roles b WHERE pg_has_role(r.oid, b.oid, 'MEMBER') AND b.rolname IN
			('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend') ORDER BY 1),
	'tables', (SELECT json_agg(json_build_object('schema', nspname, 'name', relname,
			'read', usable AND has_any_column_privilege(r.oid, c.oid, 'SELECT'),
			'write', usable AND (has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE') OR has_table_privilege(r.oid, c.oid, 'DELETE, TRUNCATE'))
		) ORDER BY nspname, relname)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, has_schema_privilege(r.oid, n.oid, 'USAGE') usable
		WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^pg_' AND nspname <> 'information_schema'
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')))
	FROM pg_roles r WHERE r.rolname = COALESCE(NULLIF($1::text, ''), current_user::text)`

// ReadRights describes a role, or the user in url if role is empty.
func ReadRights(ctx context.Context, url, role string) (Rights, error) {
	rows, err := Query[struct {
		Rights
		catalog.ReadOnlyState
	}](ctx, url, rightsQuery, role)
	if err != nil {
		return Rights{}, err
	} else if len(rows) == 0 {
		return Rights{}, fmt.Errorf("there is no role %s", role)
	}
	rows[0].ReadOnly = rows[0].WhyReadOnly()
	return rows[0].Rights, nil
}

// MayTakeRole reports whether a role exists, and the user in url is a member of it.
func MayTakeRole(ctx context.Context, url, role string) (bool, error) {
	rows, err := Query[struct{}](ctx, url,
		`SELECT json_build_object() FROM pg_roles WHERE rolname = $1 AND pg_has_role(session_user, oid, 'MEMBER')`, role)
	return len(rows) > 0, err
}
