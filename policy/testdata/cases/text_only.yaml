# Without a catalog, under a default of deny.
policy: |
  table_access: {default: deny, tables: {orders: read, tables: deny}}
cases:
  - sql: "TABLE orders"
    want: allow
    unknown: false
    tables: ["public.orders"]
  - sql: "TABLE customers"
    want: table_access
    matched: "default:deny"
  - sql: "TABLE information_schema.tables"
    want: allow
  - sql: "TABLE pg_class"
    want: table_access
    tables: ["pg_catalog.pg_class"]
  - sql: "SELECT 1"
    want: allow
