package builtin

import (
	"slices"
	"strings"
)

// The views of `diagnostics: true` that hold texts which must not show as they are.
const (
	Activity   = "pg_stat_activity"
	Settings   = "pg_settings"
	Statements = "pg_stat_statements"
)

// Diagnoses reports whether a relation of pg_catalog tells why a database is slow, or has the
// names that those which do are joined to.
func Diagnoses(name string) bool {
	switch name {
	case Activity, Settings, "pg_locks",
		"pg_class", "pg_namespace", "pg_database", "pg_index", "pg_indexes", "pg_tables", "pg_roles", "pg_user", "pg_extension", "pg_wait_events",
		"pg_stat_database", "pg_stat_database_conflicts", "pg_stat_bgwriter", "pg_stat_checkpointer", "pg_stat_wal", "pg_stat_io":
		return true
	}
	return hasPrefix(name, "pg_stat_user_", "pg_stat_all_", "pg_statio_user_", "pg_statio_all_", "pg_stat_progress_")
}

// IsDiagnosticFunction holds for those that `diagnostics: true` opens. Each gives only numbers or a time.
func IsDiagnosticFunction(name string) bool {
	return slices.Contains([]string{
		"pg_blocking_pids", "pg_safe_snapshot_blocking_pids", "pg_conf_load_time",
		"pg_current_wal_lsn", "pg_last_wal_receive_lsn", "pg_last_wal_replay_lsn",
	}, name)
}

// IsTuningSetting ignores case, as Postgres does.
func IsTuningSetting(name string) bool {
	return slices.Contains(TuningSettings(), strings.ToLower(name))
}

// TuningSettings are numbers, switches and choices. None is a path, a command or a connection.
func TuningSettings() []string {
	return strings.Fields(`server_version server_version_num block_size wal_segment_size data_checksums
		max_connections superuser_reserved_connections reserved_connections max_files_per_process max_prepared_transactions
		shared_buffers huge_pages temp_buffers work_mem hash_mem_multiplier maintenance_work_mem logical_decoding_work_mem temp_file_limit
		effective_cache_size effective_io_concurrency maintenance_io_concurrency io_method io_workers io_combine_limit
		max_worker_processes max_parallel_workers max_parallel_workers_per_gather max_parallel_maintenance_workers parallel_leader_participation
		seq_page_cost random_page_cost cpu_tuple_cost cpu_index_tuple_cost cpu_operator_cost parallel_setup_cost parallel_tuple_cost
		min_parallel_table_scan_size min_parallel_index_scan_size default_statistics_target constraint_exclusion cursor_tuple_fraction
		from_collapse_limit join_collapse_limit geqo geqo_threshold plan_cache_mode jit jit_above_cost jit_inline_above_cost jit_optimize_above_cost
		enable_bitmapscan enable_gathermerge enable_hashagg enable_hashjoin enable_incremental_sort enable_indexonlyscan enable_indexscan
		enable_material enable_memoize enable_mergejoin enable_nestloop enable_parallel_append enable_parallel_hash enable_partition_pruning
		enable_partitionwise_aggregate enable_partitionwise_join enable_seqscan enable_sort enable_tidscan
		wal_level fsync synchronous_commit wal_sync_method full_page_writes wal_compression wal_buffers wal_writer_delay commit_delay commit_siblings
		checkpoint_timeout checkpoint_completion_target checkpoint_warning max_wal_size min_wal_size wal_keep_size max_slot_wal_keep_size
		bgwriter_delay bgwriter_lru_maxpages bgwriter_lru_multiplier max_wal_senders max_replication_slots
		hot_standby hot_standby_feedback max_standby_archive_delay max_standby_streaming_delay
		autovacuum autovacuum_max_workers autovacuum_naptime autovacuum_work_mem autovacuum_freeze_max_age autovacuum_multixact_freeze_max_age
		autovacuum_vacuum_threshold autovacuum_vacuum_max_threshold autovacuum_vacuum_scale_factor autovacuum_vacuum_insert_threshold
		autovacuum_vacuum_insert_scale_factor autovacuum_analyze_threshold autovacuum_analyze_scale_factor
		autovacuum_vacuum_cost_delay autovacuum_vacuum_cost_limit vacuum_cost_delay vacuum_cost_limit vacuum_freeze_min_age vacuum_freeze_table_age
		statement_timeout lock_timeout transaction_timeout idle_in_transaction_session_timeout idle_session_timeout
		deadlock_timeout max_locks_per_transaction max_pred_locks_per_transaction default_transaction_isolation
		track_activities track_activity_query_size track_counts track_functions track_io_timing track_wal_io_timing compute_query_id
		log_min_duration_statement log_autovacuum_min_duration log_checkpoints log_lock_waits log_temp_files
		pg_stat_statements.max pg_stat_statements.track pg_stat_statements.track_planning pg_stat_statements.track_utility`)
}
