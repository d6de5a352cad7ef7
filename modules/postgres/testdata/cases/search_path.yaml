schema: |
  CREATE SCHEMA extensions; CREATE SCHEMA app; CREATE SCHEMA gatehouse; CREATE SCHEMA postgres;
  CREATE EXTENSION citext SCHEMA extensions; CREATE EXTENSION pg_trgm SCHEMA extensions; CREATE EXTENSION "uuid-ossp" SCHEMA extensions;
  ALTER DATABASE <db> SET search_path = "$user", public, nowhere, gatehouse, extensions, app;
  CREATE TABLE guests (id int PRIMARY KEY, email extensions.citext, token uuid); INSERT INTO guests VALUES (1, 'Pat@example.test');
  CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.token := uuid_generate_v4(); RETURN NEW; END';
  CREATE TRIGGER stamp BEFORE INSERT ON guests FOR EACH ROW EXECUTE FUNCTION stamp();
  CREATE TABLE gatehouse.tokens AS SELECT 'SECRET' AS v;
  CREATE TABLE app.cards AS SELECT 'SECRET' AS v;
  CREATE TABLE app.people AS SELECT 1 AS id, 'SECRET' AS email;
  CREATE TABLE app.twice AS SELECT 'SECRET' AS v; CREATE TABLE public.twice AS SELECT 'public' AS v;
  CREATE TABLE app.later (id int PRIMARY KEY, v text); INSERT INTO app.later VALUES (1, 'app');
  CREATE FUNCTION app.peek() RETURNS text LANGUAGE sql AS 'TABLE app.cards';
policy: |
  table_access: {default: read_write, tables: {app.cards: deny, app.twice: deny, public.later: deny}}
  guardrails: {block_ddl: false}
  column_masks: {app.people: {email: full-redact}}
cases:
  - {sql: "DELETE FROM guests WHERE email <> 'pat@example.test'", changed: 0}
  - {sql: "SELECT id FROM guests WHERE email = 'PAT@example.test' AND email::text <-> 'Pat' < 1", same: true, want: '"id":1'}
  - {sql: "INSERT INTO guests (id) VALUES (2) RETURNING token IS NULL AS bare", want: '"bare":false'}
  - {sql: "SELECT current_schemas(false)", want: '\["public","postgres","extensions","app"\]'}
  - {sql: TABLE tokens, want: 42P01}
  - {sql: TABLE cards, want: 'table_access.*app.cards'}
  - {sql: TABLE people, want: '"email":"\*\*\*"', tables: [app.people]}
  - {sql: "SELECT peek()", want: 'dangerous_statement.*app.peek'}
  - {sql: TABLE twice, same: true, tables: [public.twice]}
  - {change: DROP TABLE public.twice, sql: TABLE twice, want: 'table_access.*app.twice'}
  - {sql: "SELECT v FROM later WHERE id = 1", same: true}
  - change: CREATE TABLE public.later (id int PRIMARY KEY, v text); INSERT INTO public.later VALUES (1, 'SECRET')
    sql: SELECT v FROM later WHERE id = 1
    want: table_access.*public.later
  - {sql: "CREATE TABLE people AS SELECT id FROM people", changed: 1, tables: [app.people, public.people]}
