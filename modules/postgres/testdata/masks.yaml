# Every real value of a masked text column holds SECRET, in some case.
schema: |
  CREATE DOMAIN address AS text NOT NULL;
  CREATE TABLE people (id int PRIMARY KEY, name varchar(40), email text, phone text, born date, pay int, city text, doc json);
  CREATE TABLE old_people () INHERITS (people);
  CREATE TABLE orders (id int PRIMARY KEY, person int, email text, total numeric(8,2));
  CREATE TABLE events (id int, note text) PARTITION BY RANGE (id);
  CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (3);
  CREATE TABLE events_2 (note text, id int); ALTER TABLE events ATTACH PARTITION events_2 DEFAULT;
  CREATE TABLE cities (id int, city text);
  CREATE TABLE scratch (id int PRIMARY KEY, email text, n int);
  CREATE SCHEMA "Odd ""one"""; CREATE TABLE "Odd ""one""".scratch (id int, "E mail" text, email text);
  CREATE VIEW contacts AS SELECT id, upper(email) AS email, name || ' ' || phone AS card, city FROM people;
  CREATE VIEW picked (id, email) AS SELECT c.id, c.email FROM contacts c JOIN cities USING (city) WHERE c.email NOT LIKE '%SECRET%';
  CREATE VIEW spend AS SELECT p.id, p.email, p.doc, sum(o.total) FROM people p JOIN orders o ON o.email = p.email GROUP BY p.id;
  CREATE VIEW everyone AS WITH RECURSIVE e AS (SELECT id, email FROM people UNION SELECT id, note FROM events) TABLE e;
  CREATE VIEW rows AS SELECT id, to_jsonb(p)::text AS email, (SELECT count(*) FROM pg_am) AS methods FROM people p;
  CREATE VIEW fenced WITH (security_barrier) AS SELECT id, email, city FROM people WHERE initcap(lower(upper(city))) <> 'Hidden';
rows: |
  INSERT INTO people VALUES (1, 'Secret Ann', 'SECRET1@a.example', 'SECRET-0101', '1980-05-17', 51234, 'Oslo', '{"b":1,"a":2}'),
    (2, 'Secret Bo', 'SECRET2@a.example', '12', '1991-12-31', -7, 'Rome', '[]'), (3, NULL, NULL, NULL, NULL, NULL, 'Hidden', NULL);
  INSERT INTO old_people VALUES (4, 'Secret Cy', 'SECRET4@a.example', 'SECRET-0404', '1950-01-02', 9, 'Oslo', '4');
  INSERT INTO orders VALUES (1, 1, 'SECRET1@a.example', 10.50), (2, 1, 'SECRET1@a.example', 3), (3, 2, 'SECRET2@a.example', 7);
  INSERT INTO events VALUES (1, 'SECRET a'), (2, NULL), (5, 'SECRET b');
  INSERT INTO cities VALUES (1, 'Oslo'), (2, 'Rome');
  INSERT INTO scratch VALUES (1, 'SECRET1@a.example', 0), (2, 'SECRET9@a.example', 0);
  INSERT INTO "Odd ""one""".scratch VALUES (1, 'SECRET e', 'SECRET f');
tables: [people, old_people, orders, events_1, events_2, cities, scratch, '"Odd ""one""".scratch']

# These have no counterpart in the copy whose data is masked.
more: |
  CREATE TABLE cards (id int, number text, loud text GENERATED ALWAYS AS (upper(number)) STORED,
    tail text GENERATED ALWAYS AS (lower(number)) STORED, odd text);
  INSERT INTO cards (id, number, odd) VALUES (1, 'SECRET 4242', 'SECRET');
  CREATE VIEW loud_cards AS SELECT id, loud FROM cards;
  CREATE MATERIALIZED VIEW kept AS SELECT id, email FROM people;
  CREATE MATERIALIZED VIEW sifted AS SELECT id FROM people WHERE email LIKE 'SECRET1%';
  CREATE MATERIALIZED VIEW nested AS SELECT i, e, p FROM (SELECT id i, email e, phone p FROM people UNION SELECT 9, '', '') s;
  CREATE VIEW simple AS SELECT id, email, n FROM scratch;
  CREATE TABLE renamed (id int, mail text); CREATE VIEW over_renamed AS TABLE renamed;
  CREATE TABLE kinds (id int, a address, i2 int2, i8 int8, f float8, n numeric, m money, d date, t timestamp(3), z timestamptz,
    e text, p text, u uuid, j jsonb, c char(8), g int2);
  INSERT INTO kinds VALUES
    (1, 'SECRET', 32767, 1000000, 1e6, 1000.25, 1000, '2020-05-17', '2020-05-17 10:11', '2020-05-17 23:30-02', 'SECRET', 'SECRET', gen_random_uuid(), '1', 'abcdef', -32768),
    (2, 'SECRET', -32768, 9223372036854775807, 'NaN', 'NaN', 0, 'infinity', '-infinity', 'infinity', '', '', NULL, NULL, 'abc', 1999);
  INSERT INTO kinds (id, a) VALUES (3, '');
  CREATE TABLE big AS SELECT i AS id, 'SECRET' || i AS email FROM generate_series(1, 2000) i; CREATE INDEX big_id ON big (id); ANALYZE big;
  CREATE VIEW big_view AS SELECT id, upper(email) FROM big;

access: |
  table_access: {default: read, tables: {scratch: read_write, simple: read_write}}
masks: |
  column_masks:
    public.people:
      name: {t: pseudonymize, kind: name}
      email: consistent-hash
      phone: {t: partial, keepEnd: 4, glyph: "#"}
      born: {t: generalize, granularity: year}
      pay: {t: generalize, granularity: 1000}
    orders: {email: consistent-hash}
    events: {note: full-redact}
    scratch: {email: consistent-hash, E mail: null-out}
    cards: {number: full-redact, tail: {t: partial, keepEnd: 2}, odd: {t: noise, ratio: 1}}
    nested: {e: full-redact}
    renamed: {email: full-redact}
    big: {email: consistent-hash}
    kinds:
      a: null-out
      i2: {t: noise, ratio: 10}
      i8: {t: noise, ratio: 0.1}
      f: {t: noise, ratio: 0.1}
      n: {t: noise, ratio: 0.1}
      m: {t: generalize, granularity: 300}
      d: {t: generalize, granularity: month}
      t: {t: generalize, granularity: day}
      z: {t: generalize, granularity: day}
      e: {t: pseudonymize, kind: email}
      p: {t: pseudonymize, kind: phone}
      u: consistent-hash
      j: full-redact
      c: {t: partial, keepStart: 1, keepEnd: 2, glyph: "'"}
      g: {t: generalize, granularity: 1000}

# Each gives the same columns and rows as on the copy whose data is masked.
same:
  - SELECT * FROM people
  - TABLE people
  - table ONLY people;
  - SELECT * FROM (TABLE people *) p
  - SELECT email FROM ONLY (public.people)
  - SELECT email FROM ONLY(people)p
  - SELECT*FROM"people"WHERE id=1
  - "SELECT email FROM /* é */ public /* a */ . -- b\n people -- c"
  - SELECT email FROM U&"p\0065ople"
  - SELECT email FROM public.U&"p!0065ople" UESCAPE '!' WHERE id = 1
  - SELECT public.people.email, public.people.*, to_json(public.people.*) FROM public.people
  - SELECT "Odd ""one""".scratch."E mail", scratch.email FROM "Odd ""one""".scratch
  - SELECT c, d FROM people AS p (a, b, c, d)
  - SELECT to_json(p), (p).email, p.row_to_json, p::text FROM people p
  - SELECT p.to_jsonb FROM people p
  - SELECT j FROM (people JOIN cities USING (city)) j
  - SELECT e FROM (orders CROSS JOIN cities) j (a, b, e)
  - SELECT c FROM people p (a, b, c) TABLESAMPLE BERNOULLI (50 + 50) REPEATABLE ((1)) WHERE a = 1
  - SELECT email FROM ONLY people TABLESAMPLE SYSTEM ((SELECT 100 FROM orders WHERE email !~ 'SECRET' LIMIT 1))
  - SELECT email FROM scratch FOR UPDATE
  - SELECT s.email, p.email FROM scratch s JOIN people p USING (email) FOR UPDATE OF s
  - SELECT total FROM people NATURAL JOIN orders
  - SELECT count(*) FROM people JOIN orders USING (email)
  - SELECT * FROM people p, LATERAL (SELECT o.email FROM orders o WHERE o.email = p.email LIMIT 1) l
  - SELECT x FROM people, unnest(ARRAY[email, phone]) x
  - SELECT id FROM people WHERE email LIKE 'SECRET%'
  - SELECT id FROM people WHERE born = '1980-01-01' AND pay = 51000
  - SELECT string_agg(email, ',' ORDER BY email), max(born), sum(pay) FROM people
  - SELECT id, rank() OVER (ORDER BY email) FROM people
  - SELECT email FROM people ORDER BY id LIMIT (SELECT 2)
  - SELECT email FROM people ORDER BY id LIMIT 5000
  - WITH people AS (SELECT 'mine' AS email) SELECT email FROM people
  - WITH people AS (SELECT email FROM people) SELECT * FROM people, public.people p
  - WITH people AS (SELECT 1 id), cities AS (SELECT 'Hidden' city), pg_am AS (SELECT) SELECT * FROM picked, rows
  - SELECT ctid, p.tableoid::regclass, email FROM ONLY people p WHERE xmin IS NOT NULL
  - SELECT tableoid::regclass, * FROM events
  - SELECT ctid, p.*, c.* FROM ONLY people p (a, b), LATERAL (SELECT p.*) c
  - SELECT public.orders.*, ctid FROM public.orders
  - SELECT count(*) FROM (SELECT DISTINCT p FROM orders p ORDER BY p) s
  - SELECT row_to_json(p), jsonb_agg(p) FROM orders p GROUP BY id
  - SELECT p.id, p.name, p.city, count(*) FROM people p JOIN orders o ON o.person = p.id GROUP BY p.id
  - SELECT id, email FROM people GROUP BY 1 HAVING max(pay) > 0 OR city = 'Rome' ORDER BY phone
  - SELECT id AS k, email FROM people GROUP BY k
  - SELECT email FROM people GROUP BY (city, (id))
  - SELECT email FROM public.people GROUP BY public.people.id
  - SELECT c FROM people p (a, b, c) GROUP BY a
  - SELECT id, p.email, count(*) FROM people p JOIN cities USING (id) GROUP BY id
  - SELECT email, (SELECT count(*) FROM cities c WHERE c.city = p.city) FROM people p GROUP BY id, ROLLUP (pay)
  - SELECT * FROM people GROUP BY id
  - SELECT p.*, count(*) FROM people p, cities GROUP BY p.id
  - SELECT email, doc, public.people.doc -> 'a', json_agg(doc) FROM people GROUP BY id
  - SELECT to_json(o), o.* FROM orders o GROUP BY id
  - SELECT json_agg(p) FROM people p GROUP BY id
  - SELECT email, ctid FROM orders GROUP BY id
  - SELECT * FROM old_people
  - SELECT * FROM events
  - SELECT * FROM events_2
  - SELECT * FROM contacts
  - SELECT id, city FROM contacts
  - SELECT count(*) FROM picked
  - SELECT public.picked.email FROM ONLY picked
  - SELECT * FROM spend
  - SELECT * FROM everyone
  - SELECT * FROM rows
  - SELECT * FROM fenced WHERE 1 / (id - 3) < 9
  - UPDATE scratch SET n = 1 WHERE id = 1 RETURNING *
  - UPDATE scratch s SET n = 1 WHERE id = 1 RETURNING s::text, s.*, upper(email) x, (email), ARRAY[email, 'a'], s.row_to_json, ctid IS NULL;
  - UPDATE scratch SET n = 1 WHERE id = 1 RETURNING public.scratch.email, public.scratch.*, (SELECT public.scratch.email)
  - UPDATE scratch s SET n = 2 FROM orders o WHERE o.id = s.id AND o.email <> '' RETURNING *
  - UPDATE scratch SET (n, id) = (SELECT count(*), 1 FROM people WHERE email ~ 'SECRET') WHERE id = 1 RETURNING n
  - UPDATE scratch SET n = 3 WHERE id IN (SELECT id FROM scratch WHERE email !~ 'SECRET') RETURNING id
  - WITH w AS (UPDATE scratch SET n = 4 WHERE id > 0 RETURNING *) SELECT email FROM w WHERE email !~ 'SECRET'
  - INSERT INTO scratch VALUES (1, 'x', 5) ON CONFLICT (id) DO UPDATE SET n = excluded.n RETURNING email
  - MERGE INTO scratch s USING people p ON p.id = s.id AND p.email !~ 'SECRET' WHEN MATCHED THEN UPDATE SET n = p.id

# Each answer matches a regular expression.
answers:
  SELECT name, email, phone, born, pay FROM people WHERE id = 1: '"name":"[A-Z][a-z]+ [A-Z][a-z]+","email":"[0-9a-f]{32}","phone":"#######0101","born":"1980-01-01","pay":51000}'
  SELECT phone, pay FROM people WHERE id = 2: '"phone":"##","pay":-1000}'
  SELECT num_nulls(name, email, phone, born, pay) FROM people WHERE id = 3: '"num_nulls":5'
  SELECT note FROM events ORDER BY id: '"note":"\*\*\*"},{"note":null}'
  SELECT count(*) FROM people JOIN orders USING (email): '"count":3'
  SELECT a, m, d, t, z, j, c, g FROM kinds WHERE id = 1: '"a":null,"m":"\$?900.00","d":"2020-05-01","t":"2020-05-17T00:00:00","z":"2020-05-18T00:00:00\+00:00","j":"\*\*\*","c":"a''''''ef","g":-32767}'
  SELECT f, n, d, t, c, g FROM kinds WHERE id = 2: '"f":"NaN","n":"NaN","d":"infinity","t":"-infinity","c":"''''''","g":1000}'
  SELECT e, p, u FROM kinds WHERE id = 1: '"e":"user_[0-9a-f]{16}@example.com","p":"\+999\d{12}","u":"[0-9a-f]{32}"'
  SELECT i8 BETWEEN 900000 AND 1100000 AND i8 <> 1000000 AND i8 = f AND n BETWEEN 900 AND 1101 AND scale(n) = 2 AS ok FROM kinds WHERE id = 1: '"ok":true'
  SELECT count(i2) + count(i8) AS n FROM kinds: '"n":4'
  SELECT k::text FROM kinds k WHERE id = 3: '"\(3,{15}\)"'
  SELECT concat_ws(' ', pg_typeof(i2), pg_typeof(i8), pg_typeof(f), pg_typeof(n), pg_typeof(m), pg_typeof(d), pg_typeof(t)) FROM kinds: 'smallint bigint double precision numeric money date timestamp without'
  SELECT * FROM cards: '"id":1,"number":"\*\*\*","loud":null,"tail":"•{9}42","odd":null'
  SELECT loud FROM cards: 'column_masking.*computed from the masked column `public.cards.number`'
  SELECT loud FROM loud_cards: 'column_masking.*shows `public.cards.loud`'
  SELECT odd FROM cards: 'column_masking.*noise needs a number, and it is text'
  SELECT * FROM kept WHERE id = 1: '"id":1,"email":null'
  SELECT id FROM sifted: 'column_masking.*rows were made from'
  SELECT * FROM nested WHERE i = 1: '"i":1,"e":"\*\*\*","p":null'
  SELECT mail FROM over_renamed: 'column_masking.*may have been renamed'
  UPDATE simple SET n = 1 WHERE id = 1 RETURNING *: '"id":1,"email":null,"n":1'
  SELECT email::bool FROM people: 'invalid input syntax for type boolean: \\"[0-9a-f]{32}'
  SELECT 'é', email FROM people WHERE nope: '"position":37'
  INSERT INTO scratch VALUES (1, 'x'): 'duplicate key'
  EXPLAIN SELECT email FROM big WHERE id = 7: 'Index Scan using big_id'
  EXPLAIN SELECT upper FROM big_view WHERE id = 7: 'Index Scan using big_id'
  EXPLAIN SELECT email FROM fenced WHERE id = 1: 'Subquery Scan on fenced.*Filter: \(fenced.id = 1'
  SELECT email FROM contacts TABLESAMPLE SYSTEM (1): 'column_masking.*takes only tables'
  EXPLAIN (VERBOSE, SETTINGS, ANALYZE) SELECT email FROM big WHERE email > 'a': 'current_setting'
  SELECT current_setting('gatehouse.mask_key'), email FROM people: 'dangerous_statement'
  SELECT setting, email FROM pg_show_all_settings(), people: 'dangerous_statement'
  SELECT o FROM orders o WHERE id = 1: '"o":{"id":1,"person":1,"email":"[0-9a-f]{32}"'
  SELECT (orders), orders x FROM orders GROUP BY id ORDER BY id: '"orders":{"id":1,.*"x":{"id":1,'
  SELECT o FROM cities c LEFT JOIN orders o ON false: '"o":null'
  SELECT DISTINCT o FROM orders o: '"rowCount":3'
  SELECT o x FROM orders o ORDER BY x: '"rowCount":3'
  SELECT o FROM orders o GROUP BY 1: '"rowCount":3'
  SELECT o, count(*) FROM orders o GROUP BY id ORDER BY 2: '"o":{"id":1,'
  SELECT *, o FROM orders o ORDER BY 5: '"rowCount":3'
  SELECT ctid, o FROM orders o: 'column_masking.*list the columns'
  # An alias list takes the inner name away, so that email is the target's.
  ? UPDATE scratch SET n = (SELECT email::int FROM ((SELECT 1, 2 k) a NATURAL JOIN (SELECT 1, 3 email) b) j (x, y, z)) WHERE id = 1
  : column_masking
  ? UPDATE scratch SET n = (SELECT email::int FROM ((VALUES (1, 2)) a JOIN (SELECT 1 column1, 2 email) b USING (column1)) j (x, y, z)) WHERE id = 1
  : column_masking
  ? UPDATE scratch SET n = (SELECT email::int FROM (SELECT v.*, 1 email FROM (SELECT) e, LATERAL (VALUES (0, e.*)) v) q (x, y)) WHERE id = 1
  : column_masking
  ? UPDATE scratch SET n = (SELECT (SELECT email::int FROM (SELECT abs.*, 1 email FROM abs(1)) q (x, y)) FROM cities abs LIMIT 1) WHERE id = 1
  : column_masking
