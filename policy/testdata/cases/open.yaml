# What even the most open policy refuses.
catalog: shop
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false, block_unqualified_dml: false}
cases:
  - sql: "DELETE FROM orders"
    want: allow
  - sql: "UPDATE order_view SET a = 1"
    want: allow
  - sql: "UPDATE pg_class SET relname = 'a'"
    want: table_access
  - sql: "CREATE TABLE gatehouse.t (a int)"
    want: table_access
  - sql: "ALTER TABLE orders SET SCHEMA gatehouse"
    want: table_access
  - sql: "CREATE TABLE pg_temp.orders (a int)"
    want: table_access
  - sql: "DELETE FROM information_schema.sql_features"
    want: table_access
  - sql: "BEGIN"
    want: dangerous_statement
  - sql: "COMMIT"
    want: dangerous_statement
  - sql: "SHOW ALL"
    want: dangerous_statement
  - sql: "COPY orders TO STDOUT"
    want: dangerous_statement
  - sql: "CALL p()"
    want: dangerous_statement
  - sql: "DO $$ BEGIN END $$"
    want: dangerous_statement
  - sql: "PREPARE p AS SELECT 1"
    want: dangerous_statement
  - sql: "EXPLAIN EXECUTE p"
    want: dangerous_statement
  - sql: "CREATE TABLE t AS EXECUTE p"
    want: dangerous_statement
  - sql: "DECLARE c CURSOR FOR SELECT 1"
    want: dangerous_statement
  - sql: "LOCK orders"
    want: dangerous_statement
  - sql: "VACUUM"
    want: dangerous_statement
  - sql: "NOTIFY a"
    want: dangerous_statement
  - sql: "GRANT ALL ON orders TO public"
    want: dangerous_statement
  - sql: "CREATE VIEW v AS SELECT 1"
    want: dangerous_statement
  - sql: "CREATE MATERIALIZED VIEW v AS SELECT 1"
    want: dangerous_statement
  - sql: "DROP SCHEMA public"
    want: dangerous_statement
  - sql: "ALTER TABLE order_view RENAME TO v"
    want: dangerous_statement
  - sql: "ALTER FUNCTION f() RENAME TO g"
    want: dangerous_statement
  - sql: "CREATE TEMP TABLE orders (a int)"
    want: dangerous_statement
  - sql: "SELECT 1 INTO TEMP t"
    want: dangerous_statement
