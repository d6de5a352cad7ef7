# The policy is one as PostgREST's and Supabase's users write it.
schema: |
  CREATE TABLE note (id int, store int, owner text, body text);
  INSERT INTO note VALUES (1, 1, 'owner', 'SECRET'), (2, 2, 'owner', 'ours'), (3, 2, 'other', 'SECRET');
  ALTER TABLE note ENABLE ROW LEVEL SECURITY; GRANT ALL ON note TO pg_monitor;
  CREATE FUNCTION jwt() RETURNS jsonb LANGUAGE sql STABLE AS $$ SELECT nullif(current_setting('request.jwt.claims', true), '')::jsonb $$;
  CREATE POLICY own ON note USING (store = (jwt() -> 'app_metadata' ->> 'store_id')::int AND owner = jwt() ->> 'sub');
  CREATE FUNCTION become(text) RETURNS text LANGUAGE sql AS $$ SELECT set_config('request.jwt.claims', $1, true) $$;
attributes: {store: "2", team: 'a"b', private: SECRET}
policy: |
  table_access: {default: read_write}
  functions: {allow: [jwt]}
  role: pg_monitor
  claims: {team: team, app_metadata: {store_id: store}}
cases:
  - {sql: "SELECT body FROM note", want: '"rows":\[{"body":"ours"}\]'}
  - {sql: "SELECT jwt()", want: '{"sub":"owner","role":"pg_monitor","team":"a\\"b","app_metadata":{"store_id":"2"}}'}
  - {sql: "SELECT id FROM note", attributes: {store: "1", team: a}, want: '"rows":\[{"id":1}\]'}
  - {sql: "SELECT id FROM note", attributes: {team: a}, want: 'row_filter.*attribute `store`'}
  - {sql: "UPDATE note SET body = body WHERE id > 0", want: '"rowCount":1'}
  - {sql: "UPDATE note SET store = 1 WHERE id = 2", want: '42501'}
  - {sql: "SELECT become('{}')", want: 'functions.allow'}
