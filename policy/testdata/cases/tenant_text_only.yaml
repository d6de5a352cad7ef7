# Tenant scope without a catalog.
tenant: acme
policy: |
  table_access: {default: read_write}
  tenant_scope: {column: tenant_id}
cases:
  - sql: "SELECT * FROM anything WHERE tenant_id = 'acme'"
    want: allow
  - sql: "INSERT INTO anything (tenant_id) VALUES ('acme')"
    want: allow
  - sql: "SELECT * FROM anything"
    want: tenant_scope_missing
  - sql: "SELECT * FROM anything a (tenant_id) WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
    reason: "column list"
  - sql: "INSERT INTO anything VALUES ('acme')"
    want: tenant_scope_missing
  - sql: "DROP TABLE anything"
    want: dangerous_statement
