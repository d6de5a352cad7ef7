# Each kind of write under the fallback.
catalog: shop
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false, block_unqualified_dml: false}
  approvals: {writes: true}
cases:
  - {sql: "INSERT INTO orders DEFAULT VALUES", want: allow, hold: "row_changes"}
  - {sql: "UPDATE orders SET a = 1 WHERE id = 1", want: allow, hold: "row_changes"}
  - {sql: "WITH d AS (DELETE FROM orders WHERE id = 1) SELECT 1", want: allow, hold: "row_changes"}
  - {sql: "EXPLAIN ANALYZE DELETE FROM orders WHERE id = 1", want: allow, hold: "row_changes"}
  - {sql: "DELETE FROM orders", want: allow, hold: "whole_table_writes"}
  - {sql: "UPDATE orders SET a = 1 WHERE 1 = 1", want: allow, hold: "whole_table_writes"}
  - {sql: "TRUNCATE orders", want: allow, hold: "whole_table_writes"}
  - {sql: "DROP TABLE orders", want: allow, hold: "schema_changes"}
  - {sql: "SELECT 1 INTO fresh", want: allow, hold: "schema_changes"}
  - {sql: "TABLE orders", want: allow, hold: ""}
  - {sql: "SELECT 1 FROM orders FOR UPDATE", want: allow, hold: ""}
  - {sql: "EXPLAIN DELETE FROM orders", want: allow, hold: ""}
