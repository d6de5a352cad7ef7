# Tenant scope in writes and schema changes.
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
  # UPDATE and DELETE
  - sql: "UPDATE customers SET name = 'x' WHERE tenant_id = 'acme' AND id = 1"
    want: allow
  - sql: "UPDATE customers SET (name, tenant_id) = ('x', 'acme') WHERE tenant_id = 'acme'"
    want: allow
  - sql: "UPDATE invoices i SET total = 0 FROM customers c WHERE c.id = customer_id AND i.tenant_id = 'acme' AND c.tenant_id = 'acme'"
    want: allow
  - sql: "DELETE FROM invoices USING orders o WHERE tenant_id = 'acme' AND o.org_id = 'acme'"
    want: allow
  - sql: "UPDATE customers SET name = 'x' WHERE id = 1"
    want: tenant_scope_missing
  - sql: "UPDATE customers SET tenant_id = 'other' WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
    reason: "Leave that column out of SET"
  - sql: "UPDATE customers SET tenant_id = DEFAULT WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "UPDATE customers SET (tenant_id, name) = ('x', 'acme') WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "UPDATE customers SET (tenant_id, name) = (SELECT 'x', 'y') WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "UPDATE regions r SET name = c.name FROM customers c WHERE c.id = r.id"
    want: tenant_scope_missing
  - sql: "DELETE FROM customers"
    want: tenant_scope_missing
  - sql: "DELETE FROM invoices i USING customers c WHERE c.tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "WITH gone AS (DELETE FROM invoices WHERE id = 1 RETURNING *) SELECT * FROM gone WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "DELETE FROM invoices WHERE tenant_id = 'acme' RETURNING (SELECT max(name) FROM customers)"
    want: tenant_scope_missing
  # INSERT
  - sql: "INSERT INTO customers (tenant_id, name) VALUES ('acme', 'a'), ('acme'::text, $1)"
    want: allow
  - sql: "INSERT INTO customers VALUES (1, 42, 'a')"
    want: allow
    tenant: "42"
  - sql: "INSERT INTO customers (name, tenant_id) SELECT name, 'acme' FROM regions"
    want: allow
  - sql: "INSERT INTO customers (id, tenant_id) SELECT id, o.org_id FROM orders o WHERE org_id = 'acme' UNION ALL VALUES (1, 'acme')"
    want: allow
  - sql: "INSERT INTO old_invoices SELECT * FROM invoices WHERE tenant_id = 'acme'"
    want: allow
  - sql: "INSERT INTO regions (name) VALUES ('north')"
    want: allow
  - sql: "INSERT INTO customers (name) VALUES ('acme')"
    want: tenant_scope_missing
    reason: "Name `tenant_id` in the column list"
  - sql: "INSERT INTO customers (tenant_id) VALUES ('acme'), ('other')"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers (tenant_id) VALUES (DEFAULT)"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers DEFAULT VALUES"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers VALUES (1)"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers (tenant_id) SELECT name FROM regions"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers (tenant_id) SELECT 'acme' UNION SELECT 'other'"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers (id, tenant_id, name) SELECT r.*, 'acme' FROM regions r"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers (id, tenant_id, name) SELECT (r).*, 'acme' FROM regions r"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers (id, name, tenant_id) SELECT * FROM customers WHERE tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers (tenant_id) SELECT i.tenant_id FROM regions LEFT JOIN invoices i ON i.tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers (tenant_id) SELECT tenant_id FROM invoices WHERE tenant_id = 'acme' GROUP BY ROLLUP (tenant_id)"
    want: tenant_scope_missing
  - sql: "INSERT INTO old_invoices SELECT * FROM invoices"
    want: tenant_scope_missing
  - sql: "INSERT INTO regions SELECT id, name FROM customers"
    want: tenant_scope_missing
  # ON CONFLICT
  - sql: "INSERT INTO customers VALUES (1, 'acme') ON CONFLICT DO NOTHING"
    want: allow
  - sql: "INSERT INTO customers VALUES (1, 'acme') ON CONFLICT (tenant_id, id) DO UPDATE SET name = excluded.name, tenant_id = excluded.tenant_id"
    want: allow
  - sql: "INSERT INTO customers AS c VALUES (1, 'acme') ON CONFLICT (id) DO UPDATE SET name = 'x' WHERE c.tenant_id = 'acme'"
    want: allow
  - sql: "INSERT INTO customers VALUES (1, 'acme') ON CONFLICT (id) DO UPDATE SET name = 'x'"
    want: tenant_scope_missing
    reason: "`WHERE customers.tenant_id = 'acme'`"
  - sql: "INSERT INTO customers VALUES (1, 'acme') ON CONFLICT (id) DO UPDATE SET name = 'x' WHERE excluded.tenant_id = 'acme'"
    want: tenant_scope_missing
  - sql: "INSERT INTO customers VALUES (1, 'acme') ON CONFLICT (tenant_id, id) DO UPDATE SET tenant_id = 'other'"
    want: tenant_scope_missing
  # MERGE
  - sql: "MERGE INTO customers c USING regions r ON c.id = r.id AND c.tenant_id = 'acme' WHEN MATCHED THEN UPDATE SET name = r.name WHEN NOT MATCHED THEN INSERT VALUES (r.id, 'acme')"
    want: allow
  - sql: "MERGE INTO customers c USING invoices i ON c.tenant_id = 'acme' AND i.tenant_id = 'acme' WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN DO NOTHING"
    want: allow
  - sql: "MERGE INTO customers c USING invoices i ON c.tenant_id = 'acme' AND i.tenant_id = 'acme' WHEN NOT MATCHED AND i.tenant_id = 'acme' THEN INSERT (tenant_id) VALUES (i.tenant_id)"
    want: allow
  - sql: "MERGE INTO customers c USING regions r ON c.tenant_id = 'acme' WHEN NOT MATCHED BY SOURCE AND c.tenant_id = 'acme' THEN DELETE"
    want: allow
  - sql: "MERGE INTO customers c USING regions r ON c.id = r.id WHEN MATCHED THEN DELETE"
    want: tenant_scope_missing
  - sql: "MERGE INTO customers c USING invoices i ON c.tenant_id = 'acme' WHEN MATCHED THEN DELETE"
    want: tenant_scope_missing
  - sql: "MERGE INTO customers c USING invoices i ON c.tenant_id = 'acme' AND i.tenant_id = 'acme' WHEN NOT MATCHED THEN INSERT VALUES (i.id, 'acme')"
    want: tenant_scope_missing
    reason: "`AND i.tenant_id = 'acme'`"
  - sql: "MERGE INTO customers c USING regions r ON c.tenant_id = 'acme' WHEN NOT MATCHED BY SOURCE THEN DELETE"
    want: tenant_scope_missing
  - sql: "MERGE INTO customers c USING regions r ON c.tenant_id = 'acme' WHEN MATCHED THEN UPDATE SET tenant_id = r.name"
    want: tenant_scope_missing
  - sql: "MERGE INTO customers c USING regions r ON c.tenant_id = 'acme' WHEN NOT MATCHED THEN INSERT (id) VALUES (r.id)"
    want: tenant_scope_missing
  # Schema changes
  - sql: "CREATE INDEX ON customers (name)"
    want: allow
  - sql: "DROP INDEX customers_pkey"
    want: allow
  - sql: "CREATE TABLE drafts (LIKE customers, invoice int REFERENCES invoices)"
    want: allow
  - sql: "CREATE TABLE drafts AS SELECT * FROM customers WHERE tenant_id = 'acme'"
    want: allow
  - sql: "TRUNCATE regions"
    want: allow
  - sql: "CREATE TABLE drafts AS TABLE customers"
    want: tenant_scope_missing
  - sql: "TRUNCATE customers"
    want: tenant_scope_missing
    reason: "for every tenant"
  - sql: "DROP TABLE customers"
    want: tenant_scope_missing
  - sql: "ALTER TABLE customers RENAME name TO tenant_id"
    want: tenant_scope_missing
