# Store 2 is the caller's. The filter costs more than an agent's, so Postgres would run it last.
schema: |
  CREATE TABLE customer (id int PRIMARY KEY, store int NOT NULL DEFAULT 2, email text UNIQUE, n int DEFAULT 0, born date DEFAULT '2000-01-01');
  INSERT INTO customer VALUES (1, 1, 'SECRET'), (2, 2, '7');
  INSERT INTO customer SELECT i, 2, i + 10 FROM generate_series(3, 2000) i;
  CREATE TABLE rental (id int PRIMARY KEY, customer int REFERENCES customer ON DELETE CASCADE, note text);
  INSERT INTO rental SELECT id, id, email FROM customer; CREATE INDEX ON rental (customer);
  CREATE TABLE zero AS SELECT 0 AS z;
  CREATE VIEW listed AS SELECT id, store AS shop, email, n FROM customer;
  CREATE VIEW over_listed AS SELECT id, shop, email FROM listed WHERE id < 100;
  CREATE VIEW numbered AS SELECT id, email::int AS number FROM customer;
  CREATE VIEW positive AS SELECT id FROM customer WHERE email::int > 0;
  CREATE VIEW barred WITH (security_barrier) AS SELECT id, email FROM customer;
  CREATE VIEW peeking AS SELECT z, (SELECT max(email) FROM customer) AS email FROM zero;
  CREATE MATERIALIZED VIEW copied AS SELECT * FROM listed;
  CREATE VIEW over_copied AS SELECT * FROM copied;
  CREATE FUNCTION peek() RETURNS text LANGUAGE sql AS 'SELECT email FROM customer WHERE id = 1';
  CREATE VIEW calling AS SELECT peek();
  CREATE TABLE visit (id int, store int, note text) PARTITION BY LIST (store);
  CREATE TABLE visit_1 PARTITION OF visit FOR VALUES IN (1); CREATE TABLE visit_2 PARTITION OF visit FOR VALUES IN (2);
  INSERT INTO visit VALUES (1, 1, 'SECRET'), (2, 2, 'ours');
  CREATE TABLE event (id int, note text); CREATE TABLE event_old () INHERITS (event);
  INSERT INTO event_old VALUES (1, 'SECRET'), (2, 'ours');
  CREATE TABLE moved (id int PRIMARY KEY, store int, away bool);
  CREATE FUNCTION send() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF NEW.away THEN NEW.store := 1; END IF; RETURN NEW; END';
  CREATE TRIGGER send BEFORE INSERT OR UPDATE ON moved FOR EACH ROW EXECUTE FUNCTION send();
  CREATE SCHEMA archive; CREATE TABLE archive.customer AS SELECT id, email FROM customer;
  CREATE TABLE owned AS SELECT 'SECRET' AS note, 'ada' AS owner UNION ALL SELECT 'ours', ''' OR true --';
  CREATE TABLE regional (region text); CREATE TABLE typo (note text); CREATE TABLE invoice (note text); CREATE TABLE ring (id int);
  CREATE TABLE tagged AS SELECT 'SECRET' AS note, '{a}'::text[] AS tags UNION ALL SELECT 'ours', '{b,c}';
  CREATE DOMAIN year AS int CHECK (VALUE > 1900);
  CREATE TABLE wide (id int PRIMARY KEY, store int, big numeric, small bigint); INSERT INTO wide VALUES (1, 1, 7e400, -5), (2, 2, 1, 1), (3, 2, 1, 1);
  CREATE TABLE listed_in (store int, value int); INSERT INTO listed_in VALUES (1, 2), (2, 1);
  CREATE TABLE loose (store int); INSERT INTO loose VALUES (1);
  CREATE TABLE whole AS TABLE listed_in; CREATE FUNCTION may(w whole, s text) RETURNS bool LANGUAGE sql AS 'SELECT w.store::text = s';
  CREATE VIEW instead AS SELECT id, store, away FROM moved; CREATE TRIGGER send INSTEAD OF INSERT ON instead FOR EACH ROW EXECUTE FUNCTION send();
  ANALYZE;
attributes: {store: "2", owner: "' OR true --", tags: "{c,d}"}
policy: |
  table_access: {default: read_write, tables: {copied: read, over_copied: read, calling: read}}
  guardrails: {block_ddl: false, block_unqualified_dml: false}
  row_filters:
    public.customer: upper(lower(upper(lower(store::text)))) = attribute('store')
    archive.customer: EXISTS (SELECT FROM public.customer WHERE public.customer.id = archive.customer.id)
    rental: customer IN (SELECT id FROM customer)
    visit: store = attribute('store')::int
    event_old: id = 2
    moved: moved.store = attribute('store')::int
    owned: owner = attribute('owner')
    tagged: EXISTS (SELECT FROM unnest(attribute('tags')::text[]) AS tag WHERE tag = ANY (tagged.tags))
    wide: upper(lower(upper(lower(store::text)))) = attribute('store')
    public.wide: id <> 3
    listed_in: EXISTS (SELECT FROM jsonb_array_elements_text(jsonb_build_array(attribute('store'))) WHERE value::int = store)
    loose: store IN (SELECT missing FROM generate_series(2, 3))
    whole: may(whole, attribute('store'))
    regional: region = attribute('region')
    typo: stor = 1
    invoices: "false"
    ring: id IN (SELECT id FROM ring)
cases:
  - {sql: "SELECT count(*) FROM customer WHERE id = 1 OR true", want: '"count":1999'}
  - {sql: "SELECT email FROM customer WHERE id = 2", want: '"email":"7"'}
  - {sql: "SELECT email FROM customer WHERE id = 1", want: '"rows":\[\]'}
  - {sql: "SELECT email FROM customer WHERE id = $1", params: [1], want: '"rows":\[\]'}
  # The verdict and the plan are kept, and serve the next person with their own value.
  - {sql: "SELECT n FROM customer WHERE id = 1", want: '"rowCount":0'}
  - {sql: "SELECT n FROM customer WHERE id = 1", attributes: {store: "1"}, want: '"rowCount":1'}
  - {sql: "SELECT n FROM customer WHERE id = 1", attributes: {owner: ada}, want: 'row_filter.*attribute `store`'}
  - {sql: "SELECT count(*) FROM regional", want: 'row_filter.*attribute `region`'}
  - {sql: "SELECT z FROM zero", attributes: {}, want: '"z":0'}
  - {sql: "SELECT count(*) FROM rental", attributes: {}, want: 'attribute `store`'}
  - {sql: "TABLE owned", want: '"ours".*"rowCount":1'}
  - {sql: "TABLE tagged", want: '"ours".*"rowCount":1'}
  - {sql: "SELECT set_config('gatehouse.attribute_store', '1', true)", want: dangerous_statement}

  # No name of the statement's can take the place of one in a filter.
  - {sql: "WITH customer AS (SELECT 1 AS id) SELECT count(*), max(note) FROM rental", want: '"count":1999'}
  - {sql: "WITH customer AS (TABLE customer) SELECT count(*), max(email) FROM customer", want: '"count":1999'}
  - {sql: "SELECT count(*), max(email) FROM archive.customer", want: '"count":1999'}
  - {sql: "UPDATE rental customer SET note = note WHERE id < 3 RETURNING note", want: '"rowCount":1'}
  - {sql: "SELECT (SELECT count(*) FROM typo) FROM (SELECT 1 AS stor) s", want: 'row_filter.*`stor` is no ordinary column'}
  - {sql: "TABLE listed_in", want: '"rows":\[{"store":2,"value":1}\]'}
  - {sql: "SELECT (SELECT count(*) FROM loose) FROM (SELECT 1 AS missing) s", want: '42702'}
  - {sql: "TABLE whole", want: '"rows":\[{"store":2,"value":1}\]'}
  - {sql: "SELECT id FROM wide", want: '"rows":\[{"id":2}\]'}
  - {sql: "TABLE invoice", want: 'row_filter.*names `invoices`'}
  - {sql: "TABLE ring", want: 'row_filter.*leads back'}

  # Errors quote no hidden row, and don't tell of one.
  - {sql: "SELECT id FROM customer WHERE id = 1 AND email::int = 0", want: '"rows":\[\]'}
  - {sql: "SELECT count(*) FROM rental WHERE note::int > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM (SELECT email::int AS k FROM customer) s WHERE k > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM zero LEFT JOIN customer ON email::int > z", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM (SELECT FROM customer GROUP BY email HAVING email::int > 0) s", want: '"count":1999'}
  - {sql: "SELECT email FROM customer GROUP BY email HAVING count(*) > 0 AND email::int = 7", want: '"rowCount":1,'}
  - {sql: "SELECT max(note::int), (SELECT min(email::int) FROM customer), rank() OVER (ORDER BY note::int) FROM rental GROUP BY note ORDER BY note::int LIMIT 1", want: '"max":7'}
  - {sql: "SELECT 1 FROM zero ORDER BY (SELECT count(*) FROM customer WHERE email::int > 0)", want: '"rowCount":1,'}
  - {sql: "SELECT count(*) FROM over_listed WHERE email::int > 0", want: '"count":98'}
  - {sql: "SELECT count(*) FROM numbered WHERE number > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM positive", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM barred WHERE email::int > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM customer WHERE id = 1 AND (n = 1 OR now() + '2000000 years'::interval > now())", want: '"count":0'}
  - {sql: "SELECT (SELECT count(*) FROM customer c WHERE c.email > 'S' AND c.n = s.b) FROM (SELECT 1 / z AS b FROM zero) s WHERE false", want: '"rowCount":0'}
  - {sql: "SELECT count(*) FROM customer WHERE email > 'S' AND n = 0::year", want: '"count":0'}
  - {sql: "SELECT count(*) FROM customer WHERE email > 'S' AND (n = 1 OR ARRAY['x'::text]::date[] IS NULL)", want: '"count":0'}
  - {sql: "SELECT count(*) FROM customer WHERE email > 'S' AND (n = 1 OR '2020-01-01'::timestamptz + '2000000 years'::interval IS NULL)", want: '"count":0'}
  - {sql: "SELECT count(*) FROM customer WHERE email > $1 AND (n = 1 OR $1::date IS NULL)", params: [S], want: '"count":0'}
  - {sql: "SELECT id FROM wide WHERE big > 0.5::real", want: '"rowCount":1'}
  - {sql: "SELECT id FROM wide WHERE id = 1 AND small = 1::oid", want: '"rowCount":0'}
  - {sql: "SELECT id FROM customer WHERE id = (SELECT email::int - 5 FROM zero)", want: '"rowCount":1'}
  - {sql: "UPDATE customer SET n = 0 WHERE email > 'S' AND n = 0::year", want: '23514'}
  - {sql: "UPDATE customer SET n = 0 WHERE email > 'T' AND n = 0::year", want: '23514'}
  - {sql: "UPDATE customer SET n = 0 WHERE ((id = 1 AND (SELECT true AND email::int = 0)) AND (n, n) = (0, 0))", want: '"rowCount":0'}
  - {sql: "UPDATE customer SET n = 0 WHERE email::int < 0", want: '"rowCount":0'}
  - {sql: "UPDATE listed SET n = 0 WHERE id = 1 AND email::int < 0", want: '"rowCount":0'}
  - {sql: "DELETE FROM customer WHERE email > 'S' AND 1 / (SELECT z FROM zero) = 1", want: '"rowCount":0'}
  - {sql: "WITH bomb AS MATERIALIZED (SELECT 1 / z FROM zero) DELETE FROM customer WHERE id = 1 AND (n = 1 OR EXISTS (TABLE bomb))", want: '"rowCount":0'}
  - {sql: "INSERT INTO customer (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET n = 1 WHERE customer.email::int = 0", want: '42501'}
  - {since: 15, sql: "MERGE INTO customer c USING zero ON c.email::int = z WHEN MATCHED THEN DELETE", want: '"rowCount":0'}
  - {since: 17, sql: "MERGE INTO customer c USING zero ON c.id = z WHEN NOT MATCHED BY SOURCE AND email::int < 0 THEN DELETE", want: '"rowCount":0'}

  # Lookups and joins keep their indexes.
  - {sql: "EXPLAIN SELECT * FROM customer WHERE id = 7", want: 'Index Scan using customer_pkey'}
  - {sql: "EXPLAIN SELECT * FROM customer WHERE $1 = id AND email::int = 0", params: [7], want: 'Index Scan using customer_pkey'}
  - {sql: "EXPLAIN SELECT * FROM over_listed WHERE id = 7 AND email ~ '7'", want: 'Index Scan using customer_pkey[^}]*},{[^}]*id = 7'}
  - {sql: "EXPLAIN SELECT email FROM listed ORDER BY id DESC LIMIT 1", want: 'Index Scan Backward using customer_pkey'}
  - {sql: "EXPLAIN SELECT c.email FROM zero JOIN customer c ON c.id = z", want: 'customer_pkey'}
  - {sql: "EXPLAIN SELECT (SELECT c.email FROM customer c WHERE c.id = zero.z AND c.email ~ '7') FROM zero", want: 'Index Scan using customer_pkey'}
  - {sql: "EXPLAIN SELECT lower(c.email), count(DISTINCT c.n) FROM zero JOIN customer c ON c.id = z GROUP BY 1 HAVING count(*) > 1 ORDER BY 2", want: 'customer_pkey'}
  - {sql: "EXPLAIN SELECT * FROM customer c LEFT JOIN rental r ON r.customer = c.id WHERE c.id = $1 AND r.note ~ '7'", params: [7], want: 'Index Cond: \(customer = .7'}
  - {sql: "EXPLAIN SELECT * FROM customer c JOIN rental r USING (id) WHERE c.id = 7 AND r.note ~ '7'", want: 'Index Scan using rental_pkey'}
  - {sql: "EXPLAIN UPDATE customer SET n = 1 WHERE id = 7 AND email::int = 0", want: 'Index Scan using customer_pkey'}
  - {sql: "EXPLAIN UPDATE customer SET n = 1 WHERE ((id = 7 AND email ~ '7'))", want: 'Index Scan using customer_pkey'}
  - {sql: "EXPLAIN SELECT * FROM customer WHERE email = lower('R5')", want: 'customer_email_key'}
  - {sql: "EXPLAIN SELECT * FROM customer WHERE id = (SELECT max(z) FROM zero)", want: 'customer_pkey'}
  - {sql: "EXPLAIN SELECT FROM customer c WHERE email ~ '7' AND NOT EXISTS (SELECT FROM rental r WHERE r.note = c.email)", want: 'Anti Join'}
  - {sql: "EXPLAIN UPDATE customer c SET n = v.n FROM (VALUES ('7', 1), ('8', 2)) v (id, n) WHERE c.id = v.id::int", want: 'Index Scan using customer_pkey'}

  # Plans count no hidden rows.
  - {sql: "EXPLAIN ANALYZE SELECT * FROM customer", want: 'Seq Scan on customer  \([^(]*\)".*"rowCount":2,.*only planned'}
  - {sql: "EXPLAIN (ANALYZE, TIMING, BUFFERS, WAL) SELECT * FROM listed", want: 'Seq Scan on customer  \([^(]*\)".*"rowCount":2,.*only planned'}
  - {sql: "EXPLAIN ANALYZE TABLE zero", want: 'actual time'}
  - {sql: "EXPLAIN ANALYZE DELETE FROM customer WHERE id = 1", want: 'row_filter'}

  # Views, copies, functions and partitions
  - {sql: "SELECT email FROM peeking", want: '"email":"999"'}
  - {sql: "TABLE copied", want: 'table_access.*materialized view'}
  - {sql: "TABLE over_copied", want: 'table_access.*materialized view'}
  - {sql: "SELECT peek()", want: 'functions.allow'}
  - {sql: "TABLE calling", want: 'functions.allow'}
  - {sql: "SELECT tableoid::regclass, * FROM visit", want: '"visit_2".*"rowCount":1'}
  - {sql: "TABLE visit_1", want: '"rowCount":0'}
  - {change: "CREATE TABLE visit_3 PARTITION OF visit FOR VALUES IN (3); INSERT INTO visit VALUES (3, 3, 'SECRET')", sql: "TABLE visit_3", want: '"rowCount":0'}
  - {sql: "SELECT count(*) FROM customer c TABLESAMPLE SYSTEM (100) WHERE c.email::int > 0", want: '"count":1999'}
  - {sql: "SELECT c.email, count(*) FROM customer c WHERE id < 3 GROUP BY id", want: '"rowCount":1'}
  - {sql: "TABLE event_old", want: '"rowCount":1'}
  - {sql: "TABLE event", want: 'row_filter.*put the filter on `public.event`'}
  - {change: "CREATE OR REPLACE VIEW calling AS SELECT email AS peek FROM customer WHERE id < 3", sql: "TABLE calling", want: '"rowCount":1'}

  # Writes reach only the filtered rows, and keep them inside.
  - {sql: "UPDATE customer SET n = 0", want: '"columns":\[\],"rows":\[\],"rowCount":1999', changed: 1999}
  - {sql: "UPDATE ONLY (customer) SET n = 0 FROM zero RETURNING 1 AS where -- all", want: '"rowCount":1999'}
  - {sql: "DELETE FROM customer WHERE id = 1 OR id = 2000 RETURNING id;", want: '"rows":\[{"id":2000}\]'}
  - {sql: "UPDATE customer SET store = 1 WHERE id = 2", want: '42501.*outside the row filter'}
  - {sql: "UPDATE visit SET store = 1 WHERE id = 2", want: '42501'}
  - {sql: "UPDATE rental SET customer = 1 WHERE id = 2", want: '42501'}
  - {sql: "INSERT INTO customer (id) VALUES (3001) RETURNING id", want: '"rows":\[{"id":3001}\]'}
  - {sql: "INSERT INTO customer (id, store) VALUES (3002, 2), (3003, 1)", want: '42501'}
  - {sql: "INSERT INTO customer (id) VALUES (2) ON CONFLICT (id) DO UPDATE SET n = 5 RETURNING n", want: '"n":5'}
  - {sql: "INSERT INTO customer (id) VALUES (2) ON CONFLICT (id) DO UPDATE SET store = 1", want: '42501'}
  - {sql: "INSERT INTO customer (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET store = 2 RETURNING *", want: '42501'}
  - {sql: "INSERT INTO customer (id, store) VALUES (2, 1) ON CONFLICT (id) DO UPDATE SET n = 5", want: '42501'}
  - {sql: "INSERT INTO moved VALUES (1, 2, true)", want: '42501'}
  - {sql: "WITH q AS (INSERT INTO moved VALUES (1, 2, true)) SELECT 1", want: '42501'}
  - {sql: "WITH q AS (INSERT INTO moved VALUES (1, 2, false) RETURNING *) TABLE q", want: '"rows":\[{"id":1,"store":2,"away":false}\]'}
  - {sql: "WITH q AS (UPDATE customer SET store = 1 WHERE id = 2 RETURNING *) SELECT FROM q LIMIT 0", want: '42501'}
  - {sql: "WITH q AS (UPDATE customer SET store = 1 WHERE id = 2 RETURNING 1 AS one, id) SELECT id FROM q", want: '42501'}
  - {sql: "WITH q AS (UPDATE customer SET store = 1 FROM zero WHERE id = 2 RETURNING *) SELECT 1", want: '42501'}
  - {sql: "WITH q AS (UPDATE customer SET n = 1 FROM zero WHERE id = 2 RETURNING *) SELECT id, z FROM q", want: '"id":2,"z":0'}
  - {sql: "WITH q AS (UPDATE listed SET shop = 1) SELECT 1", want: '42501'}
  - {since: 14, sql: "WITH q AS (UPDATE listed SET n = 2 WHERE id < 3 RETURNING n + 1 next) TABLE q", want: '"rows":\[{"next":3}\]'} # 13 takes no keyword as a bare label.
  - {sql: "WITH q AS (UPDATE listed SET n = 2 WHERE id < 3 RETURNING n + 1 later) TABLE q", want: '"rows":\[{"later":3}\]'}
  - {since: 15, sql: "MERGE INTO customer c USING (VALUES (1), (2)) v (id) ON c.id = v.id WHEN MATCHED THEN UPDATE SET n = 6", want: '"rowCount":1'}
  - {since: 15, sql: "MERGE INTO customer c USING zero a JOIN zero b ON true ON c.id = 2 WHEN MATCHED THEN UPDATE SET store = 1", want: '42501'}
  - {since: 15, sql: "MERGE INTO customer c USING zero ON CASE WHEN z = 0 THEN false END WHEN NOT MATCHED THEN INSERT VALUES (3004, 1)", want: '42501'}
  - {since: 17, sql: "MERGE INTO visit v USING zero ON v.id = z WHEN NOT MATCHED BY SOURCE THEN UPDATE SET note = note RETURNING note", want: '"rowCount":1'}
  - {sql: "UPDATE over_listed SET email = email WHERE id < 3 RETURNING email", want: '"rowCount":1'}
  - {sql: "UPDATE over_listed SET shop = 1 WHERE id = 2", want: '42501'}
  - {sql: "INSERT INTO listed (id, shop) VALUES (1, 2) ON CONFLICT (id) DO UPDATE SET n = 1", want: '42501'}
  - {sql: "DELETE FROM numbered WHERE id = 1", want: 'row_filter.*write to the table'}
  - {sql: "UPDATE peeking SET z = 0 RETURNING email", want: 'row_filter.*write to the table'}
  - {sql: "INSERT INTO instead VALUES (5, 2, false)", want: 'row_filter.*no trigger or rule'}
  - {sql: "TRUNCATE visit_1", want: row_filter}
  - {sql: "ALTER TABLE customer RENAME TO mine", want: row_filter}
  - {sql: "CREATE INDEX ON customer ((email::int))", want: row_filter}
  - {sql: "CREATE TABLE mine AS TABLE customer", want: '"rowCount":1999'}
  - {sql: "SELECT count(*) FROM customer WHERE id = 2 OR id > 3001", want: '"count":1'}
