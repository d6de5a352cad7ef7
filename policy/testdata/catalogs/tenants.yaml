search_path: [public]
relations:
  public.customers: {kind: r, columns: [id, tenant_id, name]}
  public.customers_pkey: {kind: i, table: public.customers}
  public.invoices: {kind: r, columns: [id, tenant_id, customer_id, total]}
  public.old_invoices: {kind: r, columns: [id, tenant_id, customer_id, total]}
  public.orders: {kind: p, columns: [id, org_id, customer_id]}
  public.orders_2026: {kind: r, parents: [public.orders], columns: [id, org_id, customer_id]}
  public.regions: {kind: p, columns: [id, name]}
  public.regions_eu: {kind: r, parents: [public.regions], columns: [id, name]}
  public.plans: {kind: r, columns: [id, price]}
  public.Teams: {kind: r, columns: [id, orgId]}
  public.notes: {kind: r, columns: [id, body]}
  public.team_notes: {kind: r, parents: [public.notes], columns: [id, body, team_id]}
  archive.customers: {kind: r, columns: [id, tenant_id, name]}
  public.big_invoices: {kind: v, reads: [public.invoices], columns: [id, tenant_id, total]}
  public.order_list: {kind: v, reads: [public.orders, public.regions], columns: [id, org_id]}
  public.order_ids: {kind: v, reads: [public.order_list], columns: [id]}
  public.revenue: {kind: m, reads: [public.invoices], columns: [total]}
  public.customer_count: {kind: v, reads: [public.customers], columns: [n]}
  public.accounts: {kind: v, reads: [public.customers], columns: [id, owner]}
  public.region_names: {kind: v, reads: [public.regions], columns: [name]}
  public.loop_a: {kind: v, reads: [public.loop_b], columns: [id]}
  public.loop_b: {kind: v, reads: [public.loop_a, public.customers], columns: [id]}
  pg_catalog.pg_class: {kind: r, columns: [relname]}
  information_schema.tables: {kind: v, columns: [table_name]}
