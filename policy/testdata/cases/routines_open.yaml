# The same functions, under a policy that denies, masks and labels nothing.
# modules/postgres also decides these against catalogs/studio.sql in Postgres.
catalog: studio
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false}
cases:
  - sql: "SELECT peek(1), 1 ### 2, 'a'::checked, f.blurb FROM films f"
    want: allow
  - sql: "TABLE over_peeking"
    want: allow
  - sql: "SELECT joined(title) FROM films"
    want: allow
  - sql: "SELECT as_owner()"
    want: dangerous_statement
    reason: "SECURITY DEFINER"
  - sql: "SELECT owner_sum(id) FROM films"
    want: dangerous_statement
    reason: "the aggregate `public.owner_sum` calls"
  - sql: "TABLE owning"
    want: dangerous_statement
    reason: "public.as_owner"
  - sql: "TABLE dumping"
    want: dangerous_statement
  - sql: "UPDATE films SET title = peek(1) WHERE id = 1"
    want: dangerous_statement
    reason: "a write"
  - sql: "DELETE FROM films WHERE id = 1 RETURNING films.blurb"
    want: dangerous_statement
  - sql: "INSERT INTO films (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET title = excluded.blurb"
    want: dangerous_statement
  - sql: "INSERT INTO films (title) TABLE peeking"
    want: dangerous_statement
  - sql: "SELECT peek(id) FROM films FOR UPDATE"
    want: dangerous_statement
  - sql: "ALTER TABLE films ADD CHECK (peek(id) > '')"
    want: dangerous_statement
  - sql: "CREATE TABLE made (c checked)"
    want: dangerous_statement
  - sql: "INSERT INTO films (id, mood) VALUES (1, 'calm') ON CONFLICT (id) DO UPDATE SET title = excluded.title"
    want: allow
  - sql: "INSERT INTO posters (blurb, code) VALUES ('a', 'a')"
    want: allow
