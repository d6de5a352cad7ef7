# Writes, row locks and the default guardrails.
catalog: shop
policy: |
  table_access:
    default: read
    tables:
      public.orders: read_write
      events: read_write
      secrets: deny
      billing.secrets: read
      billing.cards: deny
      logs_auth: deny
      card_brands: read
      token_view: read
      gatehouse.tokens: read_write
      pg_authid: read
      Mixed Case: deny
cases:
  - sql: "INSERT INTO orders SELECT * FROM customers"
    want: allow
    type: "INSERT"
    writes: true
    changes_schema: false
    tables: ["public.customers", "public.orders"]
    run: "INSERT INTO orders SELECT * FROM customers"
  - sql: "WITH a AS (SELECT 1) UPDATE orders SET a = 1 WHERE id = $1"
    want: allow
    type: "UPDATE"
  - sql: "MERGE INTO orders o USING customers c ON o.id = c.id WHEN MATCHED THEN DELETE"
    want: allow
    type: "MERGE"
    matched: "table:public.orders→read_write"
  - sql: "WITH gone AS (DELETE FROM orders WHERE id = 1 RETURNING *) TABLE gone"
    want: allow
    writes: true
  - sql: "SELECT * FROM orders o JOIN customers c USING (id) FOR UPDATE OF o"
    want: allow
    writes: true
    tables: ["public.customers", "public.orders"]
  - sql: "SELECT * FROM orders WHERE id IN (SELECT id FROM customers) FOR UPDATE"
    want: allow
  - sql: "EXPLAIN ANALYZE DELETE FROM orders WHERE id = 1"
    want: allow
    type: "EXPLAIN"
    writes: true
  - sql: "MERGE INTO orders USING customers ON false WHEN NOT MATCHED THEN INSERT VALUES (1)"
    want: allow
  - sql: "INSERT INTO customers VALUES (1)"
    want: table_access
  - sql: "DELETE FROM customers"
    want: table_access
  - sql: "SELECT * FROM customers FOR SHARE"
    want: table_access
  - sql: "SELECT * FROM orders o, (TABLE customers) c FOR UPDATE OF c"
    want: table_access
  - sql: "SELECT * FROM orders JOIN customers USING (id) FOR UPDATE"
    want: table_access
  - sql: "EXPLAIN ANALYZE DELETE FROM customers WHERE id = 1"
    want: table_access
  - sql: "MERGE INTO customers c USING orders o ON o.id = c.id WHEN MATCHED THEN DELETE"
    want: table_access
  - sql: "SELECT 1 INTO copy"
    want: table_access
  - sql: "DELETE FROM orders"
    want: dangerous_statement
    reason: "block_unqualified_dml"
    matched: "dangerous_statement"
  - sql: "UPDATE orders SET a = b"
    want: dangerous_statement
  - sql: "DELETE FROM orders WHERE 1 = 1"
    want: dangerous_statement
  - sql: "DELETE FROM orders WHERE EXISTS (SELECT * FROM customers)"
    want: dangerous_statement
  - sql: "WITH a AS (DELETE FROM orders) SELECT 1"
    want: dangerous_statement
  - sql: "MERGE INTO orders USING customers ON true WHEN MATCHED THEN DELETE"
    want: dangerous_statement
  - sql: "TRUNCATE orders"
    want: dangerous_statement
  - sql: "SELECT 1 INTO orders"
    want: dangerous_statement
  - sql: "DROP TABLE orders"
    want: dangerous_statement
    reason: "block_ddl: false"
    changes_schema: true
  - sql: "DELETE FROM secrets"
    want: scope
    reader: true
  - sql: "TABLE orders FOR UPDATE"
    want: scope
    reader: true
  - sql: "WITH a AS (INSERT INTO orders VALUES (1)) SELECT 1"
    want: scope
    reader: true
  - sql: "DROP TABLE orders"
    want: scope
    reader: true
  - sql: "TABLE orders"
    want: allow
    reader: true
  - sql: "SET ROLE postgres"
    want: dangerous_statement
    reader: true
    type: "SET"
