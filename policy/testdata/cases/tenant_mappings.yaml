# Without `column`, only the tables that are named are scoped.
catalog: tenants
tenant: acme
policy: |
  tenant_scope:
    mappings: {orders: org_id, team_notes: team_id}
cases:
  - sql: "SELECT * FROM customers, big_invoices"
    want: allow
  - sql: "SELECT * FROM orders WHERE org_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM orders"
    want: tenant_scope_missing
  - sql: "SELECT * FROM orders_2026"
    want: tenant_scope_missing
  - sql: "SELECT * FROM order_list"
    want: tenant_scope_missing
  - sql: "SELECT * FROM notes"
    want: tenant_scope_missing
    reason: "has no column `team_id`"
  - sql: "DELETE FROM orders WHERE id = 1"
    want: table_access
