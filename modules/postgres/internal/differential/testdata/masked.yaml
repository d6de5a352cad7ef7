table_access:
  default: read_write
  tables:
    secrets: deny
    open_secrets: read_write
    archive.products: deny
    archive.keys: deny
functions:
  allow: [public.greeting, :sales.slug]
labels:
  untrusted_columns: [:sales.notes.body]
column_masks:
  public.customers:
    email: consistent-hash
    phone: {t: partial, keepEnd: 4}
    born: {t: generalize, granularity: year}
    salary: {t: generalize, granularity: 1000}
    system_user: full-redact
  guests:
    email: consistent-hash
    handle: {t: partial, keepEnd: 4}
    alias: {t: pseudonymize, kind: email}
  signups: {email: consistent-hash}
  prefs: {token: null-out}
  :sales.orders: {email: consistent-hash}
  cards:
    "no": {t: partial, keepEnd: 4}
  visits: {ip: consistent-hash}
  visits_eu: {who: full-redact}
