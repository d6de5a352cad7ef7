package builtin

import (
	"slices"
	"strings"
)

const (
	runsSQL     = "takes SQL or a table name in a string, which the policy can't check"
	readsFiles  = "reaches the server's files"
	usesObjects = "reaches large objects"
	settings    = "reads or changes settings"
	sequences   = "reads or changes a sequence"
	connects    = "connects to another server"
	administers = "inspects or administers the server"
)

// Reaches says how a function gets past the policy, or "" if it doesn't. It
// goes by name alone, since an extension may be installed in any schema.
func Reaches(name string, arguments int) string {
	if rest, ok := strings.CutPrefix(name, "pg_"); ok {
		return systemFunctionReaches(rest)
	}
	switch name {
	case "ts_rewrite":
		// Its three-argument form takes no SQL.
		if arguments != 3 {
			return runsSQL
		}
	case "ts_stat", "crosstab", "crosstab2", "crosstab3", "crosstab4", "connectby", "xpath_table", "currtid", "currtid2",
		"get_raw_page", "bt_metap", "bt_page_items", "bt_page_stats", "bt_multi_page_stats", "tuple_data_split",
		"heap_page_item_attrs", "brin_page_items", "gist_page_items", "hash_bitmap_info", "pgrowlocks",
		"pgstattuple", "pgstattuple_approx", "pgstatindex", "pgstatginindex", "pgstathashindex",
		"st_estimatedextent", "st_estimated_extent", "st_findextent", "st_find_extent", "st_retile", "st_createoverview",
		"addgeometrycolumn", "dropgeometrycolumn", "dropgeometrytable", "updategeometrysrid", "updaterastersrid",
		"populate_geometry_columns", "addrasterconstraints", "droprasterconstraints", "addoverviewconstraints",
		"dropoverviewconstraints", "lockrow", "unlockrows", "checkauth", "addauth",
		"enablelongtransactions", "disablelongtransactions":
		return runsSQL
	case "domain_in", "record_in", "array_in", "range_in", "multirange_in":
		return "takes a type by number, whose checks the policy can't see"
	case "xslt_process":
		return readsFiles
	case "lo_close", "lo_creat", "lo_create", "lo_export", "lo_from_bytea", "lo_get", "lo_import", "lo_lseek",
		"lo_lseek64", "lo_open", "lo_put", "lo_tell", "lo_tell64", "lo_truncate", "lo_truncate64", "lo_unlink",
		"loread", "lowrite":
		return usesObjects
	case "set_config", "current_setting", "setseed", "set_limit":
		return settings
	case "nextval", "setval", "currval", "lastval":
		return sequences
	case "http", "http_get", "http_post", "http_put", "http_patch", "http_delete", "http_head", "http_set_curlopt":
		return connects
	case "current_query", "brin_summarize_range", "brin_summarize_new_values", "brin_desummarize_range",
		"gin_clean_pending_list", "gin_index_check", "bt_index_check", "bt_index_parent_check", "verify_heapam",
		"heap_force_kill", "heap_force_freeze", "postgis_extensions_upgrade":
		return administers
	}
	switch {
	case hasPrefix(name, "query_to_xml", "table_to_xml", "cursor_to_xml", "schema_to_xml", "database_to_xml",
		"_postgis_", "pgr_", "_pgr_"):
		return runsSQL
	case hasPrefix(name, "dblink", "postgres_fdw_"):
		return connects
	case hasPrefix(name, "binary_upgrade_", "autoprewarm_"):
		return administers
	}
	return ""
}

// Instead is the way out for a function that Reaches names.
func Instead(name string) string {
	switch name {
	case "current_setting":
		return "use version(), current_schemas(true), current_user or getdatabaseencoding() instead. The time zone is always UTC"
	case "nextval", "currval", "lastval":
		return "leave the column to its DEFAULT, and read it with RETURNING"
	case "set_limit":
		return "compare similarity(a, b) with a number instead"
	}
	return "write the statement without it"
}

// systemFunctionReaches checks the rest of a name after "pg_". Most such
// functions administer the server and each release adds more, so the harmless
// ones are listed instead: those that describe the schema or format a value.
func systemFunctionReaches(name string) string {
	switch name {
	case "typeof", "basetype", "collation_for", "column_size", "column_compression", "column_is_updatable",
		"size_pretty", "size_bytes", "database_size", "relation_size", "total_relation_size", "table_size",
		"indexes_size", "tablespace_size", "relation_filenode", "relation_is_updatable", "relation_is_publishable", "has_role",
		"get_constraintdef", "get_expr", "get_indexdef", "get_keywords", "get_ruledef", "get_triggerdef",
		"get_viewdef", "get_userbyid", "get_serial_sequence", "get_partkeydef", "get_partition_constraintdef",
		"get_catalog_foreign_keys", "get_replica_identity_index", "get_object_address", "get_acl",
		"describe_object", "identify_object", "identify_object_as_address", "options_to_table",
		"partition_tree", "partition_root", "partition_ancestors", "input_is_valid", "input_error_info",
		"client_encoding", "char_to_encoding", "encoding_to_char", "encoding_max_length",
		"timezone_names", "timezone_abbrevs", "available_extensions", "available_extension_versions",
		"backend_pid", "postmaster_start_time", "is_in_recovery", "my_temp_schema", "is_other_temp_schema",
		"trigger_depth", "current_snapshot", "current_xact_id", "current_xact_id_if_assigned",
		"visible_in_snapshot", "xact_commit_timestamp", "last_xact_replay_timestamp", "wal_lsn_diff",
		"sleep", "sleep_for", "sleep_until":
		return ""
	}
	switch {
	case hasPrefix(name, "get_function", "get_statisticsobjdef", "lsn", "snapshot_x"),
		strings.HasSuffix(name, "_is_visible"), strings.HasSuffix(name, "_has_property"):
		return ""
	case hasPrefix(name, "read_", "ls_", "file_", "stat_file"):
		return readsFiles
	case hasPrefix(name, "advisory_", "try_advisory_"):
		return "takes or releases a lock that other sessions wait on"
	case hasPrefix(name, "cancel_", "terminate_", "notify"):
		return "signals other sessions"
	case hasPrefix(name, "sequence_"):
		return sequences
	case hasPrefix(name, "show_all_"):
		return settings
	}
	return administers
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Trusted reports whether the functions of an extension only compute, apart
// from those that Reaches names.
func Trusted(extension string) bool {
	switch extension {
	case "pg_trgm", "unaccent", "citext", "hstore", "uuid-ossp", "pgcrypto", "postgis", "postgis_raster", "postgis_sfcgal", "vector",
		"btree_gin", "btree_gist", "cube", "earthdistance", "fuzzystrmatch", "intarray", "isn", "ltree", "seg", "tablefunc":
		return true
	}
	return false
}
