# A key of its own overrides the fallback.
catalog: shop
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false, block_unqualified_dml: false}
  approvals: {row_changes: false, writes: true}
cases:
  - {sql: "DELETE FROM orders WHERE id = 1", want: allow, hold: ""}
  - {sql: "DELETE FROM orders", want: allow, hold: "whole_table_writes"}
