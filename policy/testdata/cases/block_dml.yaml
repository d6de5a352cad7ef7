# block_dml stops every change of rows.
catalog: shop
policy: |
  table_access: {default: read_write}
  guardrails: {block_dml: true, block_ddl: false}
cases:
  - sql: "INSERT INTO orders VALUES (1)"
    want: dangerous_statement
  - sql: "TRUNCATE orders"
    want: dangerous_statement
  - sql: "TABLE orders FOR UPDATE"
    want: allow
  - sql: "CREATE TABLE t (a int)"
    want: allow
