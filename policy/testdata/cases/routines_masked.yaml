# Naming a view never lets a function read around a mask.
# modules/postgres also decides these against catalogs/studio.sql in Postgres.
catalog: studio
policy: |
  table_access: {tables: {named_peek: read, named_setting: read, dumping: read, samples: read}}
  column_masks: {secrets: {word: full-redact}}
cases:
  - sql: "TABLE named_peek"
    want: dangerous_statement
    reason: "public.peek"
  - sql: "TABLE dumping"
    want: dangerous_statement
    reason: "query_to_xml"
  - sql: "TABLE named_setting"
    want: allow
  - sql: "TABLE titles"
    want: allow
  - sql: "SELECT peek(1)"
    want: dangerous_statement
  - sql: "SELECT n FROM generate_series(1, 3) n"
    want: allow
  - sql: "TABLE samples"
    want: table_access
    reason: "sample values"
