# Schema changes with block_ddl off.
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
      archive: read_write
  guardrails: {block_ddl: false}
cases:
  - sql: "CREATE TABLE archive (LIKE customers, c int REFERENCES customers)"
    want: allow
    changes_schema: true
    writes: true
    unknown: false
    type: "CREATE"
  - sql: "CREATE TABLE archive AS TABLE customers"
    want: allow
  - sql: "SELECT * INTO archive FROM customers"
    want: allow
  - sql: "CREATE TABLE events_2026 PARTITION OF events DEFAULT"
    want: allow
  - sql: "CREATE INDEX ON orders (a)"
    want: allow
  - sql: "DROP INDEX orders_pkey"
    want: allow
  - sql: "ALTER INDEX orders_pkey RENAME TO k"
    want: allow
  - sql: "ALTER TABLE orders ADD b int, DROP c, ALTER d TYPE text"
    want: allow
  - sql: "ALTER TABLE orders RENAME a TO b"
    want: allow
  - sql: "ALTER TABLE orders RENAME TO archive"
    want: allow
  - sql: "ALTER TABLE events_2025 RENAME TO events_old"
    want: allow
  - sql: "ALTER TABLE events DETACH PARTITION events_2025"
    want: allow
  - sql: "TRUNCATE orders"
    want: allow
  - sql: "DROP TABLE public.orders"
    want: allow
  - sql: "CREATE TABLE other (a int)"
    want: table_access
  - sql: "CREATE TABLE archive AS TABLE secrets"
    want: table_access
  - sql: "CREATE TABLE archive (LIKE secrets)"
    want: table_access
  - sql: "CREATE TABLE archive (a int REFERENCES secrets)"
    want: table_access
  - sql: "CREATE TABLE archive () INHERITS (customers)"
    want: table_access
  - sql: "CREATE TABLE secrets PARTITION OF events DEFAULT"
    want: table_access
  - sql: "CREATE INDEX ON customers (a)"
    want: table_access
  - sql: "DROP INDEX customers_pkey"
    want: table_access
  - sql: "DROP TABLE orders, customers"
    want: table_access
  - sql: "TRUNCATE orders, customers"
    want: table_access
  - sql: "ALTER TABLE secrets RENAME TO archive"
    want: table_access
  - sql: "ALTER TABLE orders RENAME TO other"
    want: table_access
  - sql: "ALTER INDEX orders RENAME TO other"
    want: table_access
  - sql: "ALTER TABLE orders SET SCHEMA billing"
    want: table_access
  - sql: "ALTER TABLE orders INHERIT customers"
    want: table_access
  - sql: "ALTER TABLE events ATTACH PARTITION secrets DEFAULT"
    want: table_access
  - sql: "DROP TABLE orders CASCADE"
    want: dangerous_statement
  - sql: "TRUNCATE orders CASCADE"
    want: dangerous_statement
  - sql: "ALTER TABLE orders DROP a CASCADE"
    want: dangerous_statement
  - sql: "ALTER TABLE orders OWNER TO bob"
    want: dangerous_statement
  - sql: "ALTER TABLE orders DISABLE TRIGGER ALL"
    want: dangerous_statement
  - sql: "ALTER TABLE orders DISABLE ROW LEVEL SECURITY"
    want: dangerous_statement
  - sql: "ALTER TABLE orders ADD b text DEFAULT pg_read_file('a')"
    want: dangerous_statement
