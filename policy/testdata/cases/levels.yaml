# Where the level of a relation comes from.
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
  - sql: "SELECT * FROM customers"
    want: allow
    matched: "default:read"
    tables: ["public.customers"]
    type: "SELECT"
    writes: false
    unknown: false
  - sql: "SELECT * FROM orders"
    want: allow
    matched: "table:public.orders→read_write"
  - sql: "SELECT * FROM regions"
    want: allow
    tables: ["extra.regions"]
  - sql: "SELECT * FROM secrets"
    want: table_access
    matched: "table:secrets→deny"
    reason: "set `secrets: read`"
  - sql: "SELECT * FROM billing.secrets"
    want: allow
  - sql: "SELECT * FROM shop.billing.cards"
    want: table_access
  - sql: "SELECT * FROM SECRETS"
    want: table_access
  - sql: "SELECT * FROM U&\"s\\0065crets\""
    want: table_access
  - sql: "SELECT * FROM \"Mixed Case\""
    want: table_access
  - sql: "SELECT * FROM pg_notes"
    want: allow
    tables: ["public.pg_notes"]
  - sql: "SELECT * FROM missing"
    want: allow
    unknown: true
    tables: ["public.missing"]
  - sql: "SELECT * FROM elsewhere.secrets"
    want: table_access
    unknown: true
  - sql: "DELETE FROM extra.orders WHERE id = 1"
    want: table_access
    reason: "set `extra.orders: read_write`"
  - sql: "DELETE FROM events_2025_01 WHERE id = 1"
    want: allow
    matched: "table:events→read_write"
  - sql: "SELECT * FROM logs"
    want: table_access
    matched: "table:logs_auth→deny"
    reason: "`public.logs_auth`"
  - sql: "SELECT * FROM logs_web"
    want: allow
  - sql: "SELECT * FROM card_view"
    want: table_access
    reason: "set `public.card_view: read`"
  - sql: "TABLE secrets_old"
    want: table_access
  - sql: "TABLE two_parents"
    want: table_access
  - sql: "TABLE customers_base"
    want: table_access
  - sql: "TABLE card_view_view"
    want: table_access
  - sql: "TABLE card_totals"
    want: table_access
  - sql: "TABLE loop_a"
    want: table_access
  - sql: "TABLE session_view"
    want: table_access
  - sql: "UPDATE order_view SET a = 1 WHERE id = 1"
    want: table_access
  - sql: "TABLE order_view"
    want: allow
  - sql: "TABLE card_brands"
    want: allow
  - sql: "TABLE brand_counts"
    want: allow
  - sql: "TABLE pg_class"
    want: allow
  - sql: "TABLE information_schema.enabled_roles"
    want: allow
  - sql: "TABLE pg_stat_user_tables"
    want: allow
  - sql: "TABLE token_view"
    want: table_access
    reason: "No policy allows"
  - sql: "TABLE gatehouse.tokens"
    want: table_access
  - sql: "TABLE gatehouse.anything"
    want: table_access
  - sql: "TABLE pg_authid"
    want: table_access
  - sql: "TABLE pg_catalog.pg_shadow"
    want: table_access
  - sql: "TABLE pg_stats"
    want: table_access
  - sql: "TABLE pg_settings"
    want: table_access
  - sql: "TABLE pg_stat_activity"
    want: table_access
  - sql: "TABLE pg_largeobject"
    want: table_access
  - sql: "TABLE pg_toast.pg_toast_1260"
    want: table_access
  - sql: "TABLE public.pg_stat_statements"
    want: table_access
  - sql: "TABLE information_schema.user_mapping_options"
    want: table_access
  - sql: "TABLE information_schema._pg_user_mappings"
    want: table_access
