# Tenant scope in queries.
catalog: tenants
tenant: acme
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false}
  tenant_scope:
    enabled: true
    column: tenant_id
    overrides: {orders: org_id, Teams: orgId, accounts: owner}
    exempt: [regions, customer_count, archive.customers]
cases:
  # The condition
  - sql: "SELECT * FROM customers WHERE tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers WHERE 'acme' = tenant_id"
    want: allow
  - sql: "SELECT * FROM customers c WHERE id > 1 AND (name = 'x' AND c.tenant_id = 'acme') AND (id = 2 OR id = 3)"
    want: allow
  - sql: "SELECT * FROM customers WHERE public.customers.tenant_id = 'acme'::text"
    want: allow
  - sql: "SELECT * FROM customers WHERE tenant_id::text = CAST('acme' AS varchar)"
    want: allow
  - sql: "SELECT * FROM customers WHERE tenant_id IN ('acme')"
    want: allow
  - sql: "SELECT * FROM customers WHERE tenant_id OPERATOR(pg_catalog.=) 'acme'"
    want: allow
  - sql: "SELECT * FROM customers WHERE tenant_id = 42"
    want: allow
    tenant: "42"
  - sql: "SELECT * FROM customers WHERE '42'::bigint = tenant_id"
    want: allow
    tenant: "42"
  - sql: "SELECT * FROM customers WHERE tenant_id = 0"
    want: allow
    tenant: "0"
  - sql: "SELECT * FROM customers WHERE tenant_id = 9007199254740993"
    want: allow
    tenant: "9007199254740993"
  - sql: "SELECT * FROM customers WHERE tenant_id = uuid '6f1b0c1e-0000-4000-8000-000000000001'"
    want: allow
    tenant: "6f1b0c1e-0000-4000-8000-000000000001"
  - sql: "SELECT * FROM customers WHERE tenant_id = 'o''neil'"
    want: allow
    tenant: "o'neil"
  - sql: "SELECT * FROM customers"
    want: tenant_scope_missing
    tenant: "o'neil"
    reason: "`customers.tenant_id = 'o''neil'`"
  - sql: "TABLE customers"
    want: tenant_scope_missing
  - sql: "SELECT * FROM \"Teams\""
    want: tenant_scope_missing
    reason: "`\"Teams\".\"orgId\" = 'acme'`"
  - sql: "SELECT * FROM customers WHERE tenant_id = 'other'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE tenant_id = 43"
    want: tenant_scope_missing
    tenant: "42"
  - sql: "SELECT * FROM customers WHERE tenant_id = 007"
    want: tenant_scope_missing
    tenant: "007"
  - sql: "SELECT * FROM customers WHERE tenant_id = 1.5::int"
    want: tenant_scope_missing
    tenant: "1.5"
  - sql: "SELECT * FROM customers WHERE tenant_id = '007'::int::text"
    want: tenant_scope_missing
    tenant: "007"
  - sql: "SELECT * FROM customers WHERE tenant_id = 'acme'::varchar(2)"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE tenant_id::varchar(4) = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE tenant_id = 'acme'::\"char\""
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE tenant_id = 'acme' OR true"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE NOT tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE tenant_id <> 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE tenant_id NOT IN ('acme')"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE tenant_id IS DISTINCT FROM 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE tenant_id IN ('acme', 'other')"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE (tenant_id = 'acme') IS NOT NULL"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers WHERE tenant_id = $1"
    want: tenant_scope_missing
    reason: "not as a parameter"
  - sql: "SELECT * FROM customers WHERE name = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT count(*) FILTER (WHERE tenant_id = 'acme'), count(*) FROM customers"
    want: tenant_scope_missing
  # No tenant
  - sql: "SELECT * FROM customers WHERE tenant_id = ''"
    want: tenant_scope_missing
    tenant: ""
    reason: "GATEHOUSE_TENANT_ID"
  - sql: "SELECT * FROM regions"
    want: allow
    tenant: ""
  # Joins and aliases
  - sql: "SELECT * FROM customers c JOIN invoices i ON i.customer_id = c.id WHERE c.tenant_id = 'acme' AND i.tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers c JOIN invoices i ON c.tenant_id = 'acme' AND i.tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers c, orders o, regions WHERE tenant_id = 'acme' AND org_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers JOIN invoices USING (tenant_id) WHERE tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers c LEFT JOIN invoices i ON i.tenant_id = 'acme' WHERE c.tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers c RIGHT JOIN regions r ON c.tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers c FULL JOIN regions r ON r.id = c.id WHERE c.tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM regions r LEFT JOIN (customers c LEFT JOIN orders o ON true) ON c.tenant_id = 'acme' AND o.org_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM (customers JOIN regions USING (id)) j WHERE j.tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers c (a, b) WHERE b = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers TABLESAMPLE SYSTEM (1) WHERE tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM customers c JOIN invoices i ON i.customer_id = c.id WHERE c.tenant_id = 'acme'"
    want: tenant_scope_missing
    reason: "`i.tenant_id = 'acme'`"
  - sql: "SELECT * FROM customers a, customers b WHERE a.tenant_id = 'acme'"
    want: tenant_scope_missing
    reason: "`b.tenant_id = 'acme'`"
  - sql: "SELECT * FROM customers, invoices WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers c LEFT JOIN regions r ON c.tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM regions r RIGHT JOIN customers c ON c.tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers c FULL JOIN invoices i ON c.tenant_id = 'acme' AND i.tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers c JOIN regions r ON true LEFT JOIN regions s ON c.tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers c (a, b, tenant_id) WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
    reason: "`c.b = 'acme'`"
  - sql: "SELECT * FROM (customers JOIN regions USING (id)) j (a, b, tenant_id) WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
    reason: "column list"
  - sql: "SELECT * FROM customers c, (SELECT 'acme' AS tenant_id) customers WHERE customers.tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers, archive.customers WHERE archive.customers.tenant_id = 'acme'"
    want: tenant_scope_missing
  # Depth
  - sql: "WITH customers AS (SELECT * FROM customers WHERE tenant_id = 'acme') SELECT * FROM customers"
    want: allow
  - sql: "SELECT id FROM customers WHERE tenant_id = 'acme' UNION SELECT id FROM invoices WHERE tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM regions r, LATERAL (SELECT * FROM customers WHERE tenant_id = 'acme' AND id = r.id) c"
    want: allow
  - sql: "EXPLAIN SELECT (SELECT max(total) FROM invoices WHERE tenant_id = 'acme')"
    want: allow
  - sql: "WITH c AS (SELECT * FROM customers) SELECT * FROM c WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT * FROM (SELECT * FROM customers) c WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "SELECT id FROM customers WHERE tenant_id = 'acme' UNION SELECT id FROM invoices"
    want: tenant_scope_missing
    reason: "`public.invoices`"
  - sql: "SELECT * FROM customers c WHERE c.tenant_id = 'acme' AND EXISTS (SELECT FROM invoices WHERE c.tenant_id = 'acme')"
    want: tenant_scope_missing
  - sql: "SELECT * FROM customers c WHERE EXISTS (SELECT FROM regions WHERE c.tenant_id = 'acme')"
    want: tenant_scope_missing
  - sql: "SELECT * FROM regions ORDER BY (SELECT count(*) FROM invoices)"
    want: tenant_scope_missing
  - sql: "EXPLAIN ANALYZE SELECT * FROM customers"
    want: tenant_scope_missing
  # Which relations are scoped
  - sql: "SELECT * FROM regions_eu, region_names, customer_count, archive.customers"
    want: allow
  - sql: "SELECT * FROM information_schema.tables, pg_class"
    want: allow
  - sql: "SELECT * FROM orders_2026 WHERE org_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM big_invoices WHERE tenant_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM order_list WHERE org_id = 'acme'"
    want: allow
  - sql: "SELECT * FROM accounts WHERE owner = 'acme'"
    want: allow
  - sql: "SELECT * FROM orders_2026"
    want: tenant_scope_missing
    reason: "org_id"
  - sql: "SELECT * FROM big_invoices"
    want: tenant_scope_missing
  - sql: "SELECT * FROM order_ids"
    want: tenant_scope_missing
    reason: "has no column `org_id`"
  - sql: "SELECT * FROM revenue"
    want: tenant_scope_missing
    reason: "`tenant_scope.exempt`"
  - sql: "SELECT * FROM loop_a"
    want: tenant_scope_missing
  - sql: "SELECT (SELECT max(price) FROM plans WHERE tenant_id = 'acme') FROM customers WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
    reason: "has no column `tenant_id`"
