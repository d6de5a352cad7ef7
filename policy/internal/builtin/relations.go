// Package builtin knows which of the relations and functions that come with
// Postgres and its common extensions would let a statement get around a policy.
package builtin

import "strings"

// The schemas that Postgres itself defines.
const (
	Catalog           = "pg_catalog"
	InformationSchema = "information_schema"
)

// Exposes says what secrets a relation shows, or "" if it shows none.
func Exposes(schema, name string) string {
	switch {
	case Samples(schema, name):
		return "sample values from every table"
	case schema == Catalog:
		return catalogExposes(name)
	case schema == InformationSchema:
		if strings.HasPrefix(name, "_pg_") || strings.HasSuffix(name, "_options") || name == "user_mappings" {
			return "the credentials of other servers"
		}
	case strings.HasPrefix(schema, "pg_"):
		// Postgres reserves the prefix, for pg_toast and pg_temp.
		return "the stored or temporary data of other tables"
	case strings.HasPrefix(name, "pg_stat_statements"), strings.HasPrefix(name, "pg_stat_monitor"),
		strings.HasPrefix(name, "pg_qualstats"), strings.HasPrefix(name, "pg_store_plans"), name == "pg_buffercache":
		// Extensions put these views in any schema.
		return "the activity of other sessions"
	}
	return ""
}

// Samples reports whether a relation shows values taken from other tables.
func Samples(schema, name string) bool {
	return schema == Catalog && (name == "pg_statistic" || name == "pg_statistic_ext_data" || strings.HasPrefix(name, "pg_stats"))
}

func catalogExposes(name string) string {
	switch name {
	case "pg_largeobject", "pg_largeobject_metadata":
		return "large objects"
	case "pg_sequences":
		return "the value of every sequence"
	case "pg_authid", "pg_shadow", "pg_hba_file_rules", "pg_ident_file_mappings":
		return "how users authenticate"
	case "pg_settings", "pg_file_settings", "pg_db_role_setting", "pg_config", "pg_roles", "pg_user":
		return "settings, which may hold secrets"
	case "pg_user_mapping", "pg_user_mappings", "pg_foreign_server", "pg_foreign_table",
		"pg_foreign_data_wrapper", "pg_subscription", "pg_stat_wal_receiver":
		return "the credentials of other servers"
	case "pg_stat_activity", "pg_stat_replication", "pg_stat_ssl", "pg_stat_gssapi", "pg_cursors",
		"pg_prepared_statements", "pg_backend_memory_contexts", "pg_stat_statements", "pg_buffercache":
		return "the activity of other sessions"
	}
	return ""
}

// SecretColumn names the column of a relation that Exposes refuses for that
// column alone, or is "".
func SecretColumn(schema, name string) string {
	switch {
	case schema == Catalog && name == "pg_roles":
		return "rolconfig"
	case schema == Catalog && name == "pg_user":
		return "useconfig"
	}
	return ""
}
