# Functions that reach past the policy, and some that only look as if they might.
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
  - sql: "SELECT query_to_xml('TABLE secrets', true, true, '')"
    want: dangerous_statement
    reason: "`query_to_xml`"
  - sql: "SELECT pg_catalog.table_to_xml('secrets', true, true, '')"
    want: dangerous_statement
  - sql: "SELECT * FROM ts_stat('SELECT a FROM secrets')"
    want: dangerous_statement
  - sql: "SELECT ts_rewrite('a', 'TABLE secrets')"
    want: dangerous_statement
  - sql: "SELECT * FROM crosstab('TABLE secrets') AS t (a text)"
    want: dangerous_statement
  - sql: "SELECT pg_read_file('a')"
    want: dangerous_statement
  - sql: "SELECT ('a'::text).pg_read_file"
    want: dangerous_statement
  - sql: "SELECT f.pg_read_file FROM lower('a') f"
    want: dangerous_statement
  - sql: "SELECT lower.pg_read_file FROM lower('a')"
    want: dangerous_statement
  - sql: "SELECT (ARRAY['a'])[1].current_setting"
    want: dangerous_statement
  - {sql: "SELECT current_setting('server_version')", want: dangerous_statement, reason: "use version()"}
  - {sql: "SELECT current_setting('TimeZone')", want: dangerous_statement, reason: "always UTC"}
  - {sql: "SHOW server_version", want: dangerous_statement, reason: "use version()"}
  - {sql: "SELECT currval('orders_id_seq')", want: dangerous_statement, reason: "RETURNING"}
  - sql: "SELECT lo_get(1)"
    want: dangerous_statement
  - sql: "SELECT set_config('role', 'a', true)"
    want: dangerous_statement
  - sql: "SELECT current_query()"
    want: dangerous_statement
  - sql: "INSERT INTO orders VALUES (nextval('s'))"
    want: dangerous_statement
  - sql: "SELECT pg_advisory_lock(1)"
    want: dangerous_statement
  - sql: "SELECT pg_terminate_backend(1)"
    want: dangerous_statement
  - sql: "SELECT ext.dblink_exec('a')"
    want: dangerous_statement
  - sql: "SELECT * FROM pg_stat_get_activity(NULL)"
    want: dangerous_statement
  - sql: "SELECT * FROM ROWS FROM (pg_show_all_settings())"
    want: dangerous_statement
  - sql: "SELECT gatehouse.f()"
    want: dangerous_statement
  - sql: "SELECT now(), version(), random(), gen_random_uuid(), current_user"
    want: allow
  - sql: "SELECT pg_size_pretty(pg_total_relation_size('orders')), pg_typeof(1)"
    want: allow
  - sql: "SELECT g.g FROM generate_series(1, 3) g"
    want: allow
  - sql: "SELECT ts_rewrite('a', 'b', 'c')"
    want: allow
  - sql: "SELECT o.nextval, o.lo_limit, current_setting FROM orders o"
    want: allow
  - sql: "SELECT 'pg_read_file(1)'"
    want: allow
  - sql: "SELECT (address).city FROM customers"
    want: allow
