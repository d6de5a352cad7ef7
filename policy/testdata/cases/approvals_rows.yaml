# Dropping the WHERE is no way around row_changes.
catalog: shop
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false, block_unqualified_dml: false}
  approvals: {row_changes: true}
cases:
  - {sql: "DELETE FROM orders", want: allow, hold: "row_changes"}
  - {sql: "TRUNCATE orders", want: allow, hold: "row_changes"}
  - {sql: "CREATE INDEX ON orders (id)", want: allow, hold: ""}
