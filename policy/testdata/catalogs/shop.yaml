search_path: [public, extra]
relations:
  public.orders: {kind: r}
  public.customers: {kind: r}
  public.secrets: {kind: r}
  public.Mixed Case: {kind: r}
  public.pg_notes: {kind: r}
  public.orders_pkey: {kind: i, table: public.orders}
  public.customers_pkey: {kind: i, table: public.customers}
  extra.orders: {kind: r}
  extra.regions: {kind: r}
  billing.cards: {kind: r}
  billing.secrets: {kind: r}
  public.events: {kind: p}
  public.events_2025: {kind: p, parents: [public.events]}
  public.events_2025_01: {kind: r, parents: [public.events_2025]}
  public.logs: {kind: p}
  public.logs_web: {kind: r, parents: [public.logs]}
  public.logs_auth: {kind: r, parents: [public.logs]}
  public.secrets_old: {kind: r, parents: [public.secrets]}
  public.two_parents: {kind: r, parents: [public.customers_base, public.secrets]}
  public.customers_base: {kind: r}
  public.order_view: {kind: v, reads: [public.orders]}
  public.customer_view: {kind: v, reads: [public.customers]}
  public.card_view: {kind: v, reads: [public.orders, billing.cards]}
  public.card_view_view: {kind: v, reads: [public.card_view]}
  public.card_totals: {kind: m, reads: [billing.cards]}
  public.card_brands: {kind: v, reads: [billing.cards]}
  public.brand_counts: {kind: v, reads: [public.card_brands]}
  public.token_view: {kind: v, reads: [gatehouse.tokens]}
  public.session_view: {kind: v, reads: [pg_catalog.pg_stat_activity]}
  public.loop_a: {kind: v, reads: [public.loop_b]}
  public.loop_b: {kind: v, reads: [public.loop_a, public.secrets]}
  gatehouse.tokens: {kind: r}
  pg_catalog.pg_class: {kind: r}
  pg_catalog.pg_authid: {kind: r}
  pg_catalog.pg_stat_activity: {kind: v}
  information_schema.enabled_roles: {kind: v, reads: [pg_catalog.pg_authid]}
