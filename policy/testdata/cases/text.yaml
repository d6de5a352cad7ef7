# Text that is not one statement, and what is logged.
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
  - sql: ""
    want: parse_error
  - sql: " -- nothing"
    want: parse_error
  - sql: ";"
    want: parse_error
  - sql: "SELECT 'open"
    want: parse_error
  - sql: "SELEC 1"
    want: parse_error
    reason: "\"SELEC\" (character 1)"
  - sql: "DELETE FROM orders\u0000 WHERE id = 1"
    want: parse_error
    reason: "NUL"
    log: "DELETE FROM orders� WHERE id = 1"
  - sql: "SELECT 1; DROP TABLE orders"
    want: multi_statement
    matched: "multi_statement"
  - sql: "SELECT ';' /* ; */;"
    want: allow
  - sql: "ALTER ROLE bob PASSWORD 'hunter2'"
    want: dangerous_statement
    log: "ALTER ROLE bob PASSWORD '***'"
  - sql: "SELECT 'a'; CREATE USER bob PASSWORD $x$hunter2$x$; SELECT 'b'"
    want: multi_statement
    log: "SELECT 'a'; CREATE USER bob PASSWORD '***'; SELECT 'b'"
  - sql: "CREATE USER MAPPING FOR bob SERVER s OPTIONS (password E'hunter2')"
    want: dangerous_statement
    log: "CREATE USER MAPPING FOR bob SERVER s OPTIONS (password '***')"
  - sql: "ALTER ROLE bob PASSWORD hunter2"
    want: parse_error
    log: "ALTER ROLE bob PASSWORD '***'"
  - sql: "ALTER ROLE bob PASSWORD 'hunter2"
    want: parse_error
    log: "ALTER ROLE bob PASSWORD '***'"
  - sql: "DO $$ BEGIN ALTER ROLE bob PASSWORD 'hunter2'; END $$"
    want: dangerous_statement
    log: "DO $$ BEGIN ALTER ROLE bob PASSWORD '***'"
  - sql: "ALTER TABLE orders ALTER role SET DEFAULT 'a'"
    want: dangerous_statement
    log: "ALTER TABLE orders ALTER role SET DEFAULT 'a'"
