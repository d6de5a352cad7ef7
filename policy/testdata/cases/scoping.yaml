# Every relation counts at any depth, and a CTE hides one only where Postgres says so.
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
  - sql: "SELECT (SELECT max(a) FROM secrets)"
    want: table_access
  - sql: "SELECT 1 FROM orders o JOIN LATERAL (TABLE secrets) s ON true"
    want: table_access
  - sql: "SELECT 1 UNION SELECT a FROM secrets"
    want: table_access
  - sql: "SELECT a FROM secrets EXCEPT SELECT 1"
    want: table_access
  - sql: "SELECT 1 ORDER BY (TABLE secrets)"
    want: table_access
  - sql: "SELECT 1 LIMIT (TABLE secrets)"
    want: table_access
  - sql: "VALUES ((TABLE secrets))"
    want: table_access
  - sql: "SELECT count(*) FILTER (WHERE EXISTS (TABLE secrets))"
    want: table_access
  - sql: "SELECT sum(1) OVER (PARTITION BY (TABLE secrets))"
    want: table_access
  - sql: "SELECT * FROM unnest(ARRAY(TABLE secrets))"
    want: table_access
  - sql: "SELECT * FROM secrets TABLESAMPLE system (1)"
    want: table_access
  - sql: "SELECT * FROM XMLTABLE('/a' PASSING (TABLE secrets) COLUMNS a int)"
    want: table_access
  - sql: "INSERT INTO orders TABLE secrets"
    want: table_access
  - sql: "INSERT INTO orders VALUES (1) ON CONFLICT (id) DO UPDATE SET a = (TABLE secrets)"
    want: table_access
  - sql: "DELETE FROM orders WHERE id = 1 RETURNING (TABLE secrets)"
    want: table_access
  - sql: "UPDATE orders SET a[(TABLE secrets)] = 1 WHERE id = 1"
    want: table_access
  - sql: "DELETE FROM orders USING secrets WHERE id = 1"
    want: table_access
  - sql: "MERGE INTO orders o USING secrets s ON o.id = s.id WHEN MATCHED THEN DELETE"
    want: table_access
  - sql: "EXPLAIN TABLE secrets"
    want: table_access
  - sql: "WITH secrets AS (TABLE secrets) TABLE secrets"
    want: table_access
  - sql: "WITH a AS (TABLE secrets), secrets AS (SELECT 1) TABLE a"
    want: table_access
  - sql: "WITH secrets AS (SELECT 1) TABLE public.secrets"
    want: table_access
  - sql: "SELECT * FROM (WITH secrets AS (SELECT 1) TABLE secrets) a, secrets"
    want: table_access
  - sql: "(WITH secrets AS (SELECT 1) TABLE secrets) UNION TABLE secrets"
    want: table_access
  - sql: "WITH \"Secrets\" AS (SELECT 1) TABLE secrets"
    want: table_access
  - sql: "WITH customers AS (SELECT 1) DELETE FROM customers WHERE id = 1"
    want: table_access
  - sql: "WITH gone AS (DELETE FROM customers WHERE id = 1 RETURNING *) TABLE gone"
    want: table_access
  - sql: "WITH secrets AS (SELECT 1) TABLE secrets"
    want: allow
    tables: []
    unknown: false
  - sql: "WITH secrets AS (SELECT 1), b AS (TABLE secrets) TABLE b"
    want: allow
  - sql: "WITH RECURSIVE a AS (TABLE secrets), secrets AS (SELECT 1) TABLE a"
    want: allow
  - sql: "WITH RECURSIVE secrets AS (SELECT 1 UNION ALL TABLE secrets) TABLE secrets"
    want: allow
  - sql: "WITH secrets AS (SELECT 1) SELECT 1 UNION SELECT (TABLE secrets)"
    want: allow
  - sql: "WITH secrets AS (SELECT 1) SELECT (WITH secrets AS (TABLE secrets) TABLE secrets) FROM secrets"
    want: allow
  - sql: "WITH secrets AS (SELECT 1) INSERT INTO orders TABLE secrets"
    want: allow
  - sql: "SELECT secrets.id FROM orders secrets"
    want: allow
