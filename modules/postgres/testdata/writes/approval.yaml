# What is approved is what happens.
# Statistics decide which of two joined rows an UPDATE takes, so nothing may analyze orders.
schema: |
  CREATE TABLE orders (id serial PRIMARY KEY, state text, total int, note text, shipped timestamptz, due date, code varchar(3)) WITH (autovacuum_enabled = false);
  INSERT INTO orders (state, total) SELECT 'open', n FROM generate_series(1, 300) n;
  CREATE TABLE feed (id int, v int, at date); INSERT INTO feed VALUES (1, 11, '2020-01-01');
  CREATE TABLE marks (name text, n int); INSERT INTO marks VALUES ('a', 1), ('b', 2), ('b', 2), ('c', 9), ('d', 10);
  CREATE VIEW small AS SELECT id AS number, total AS amount FROM orders WHERE total < 3;
  CREATE VIEW open_orders AS SELECT id, total FROM orders WHERE state = 'open';
  CREATE FUNCTION fed() RETURNS int LANGUAGE sql AS 'SELECT v FROM feed'
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false, block_unqualified_dml: false}
  functions: {allow: [fed]}
cases:
  - sql: UPDATE orders SET state = 'cancelled' WHERE id BETWEEN 200 AND 260
    shows: [Update 61 rows in public.orders, '["249","open","249",null,null,null,null] → ["249","cancelled","249"']
    hides: [not_compared, unchecked, warning]
    meanwhile: UPDATE orders SET state = 'shipped' WHERE id = 249
    differs: ["public.orders (id = 249): state was “open” when shown, and is “shipped” now"]
  - name: a change elsewhere doesn't count
    sql: UPDATE orders SET state = 'cancelled' WHERE id BETWEEN 200 AND 260
    meanwhile: UPDATE orders SET state = 'shipped' WHERE id = 199; UPDATE orders SET state = state; CLUSTER orders USING orders_pkey
  - sql: DELETE FROM marks WHERE n = 1
    meanwhile: UPDATE marks SET n = 10 - n WHERE name IN ('a', 'c')
    differs: ["(name = a, n = 1): it would no longer delete", "(name = c, n = 1): it would now also delete"]
  - sql: UPDATE marks SET n = n + 1
    shows: ['["c","9"] → ["c","10"]', '["d","10"] → ["d","11"]', Update 5 rows]
  - sql: UPDATE small SET amount = 0
    shows: [Update 2 rows in public.small]
    meanwhile: UPDATE orders SET total = 4 - total WHERE id IN (1, 3)
    differs: ["(id = 1): it would no longer update", "(id = 3): it would now also update"]
  - sql: UPDATE open_orders SET total = 0 WHERE id = 5
  - sql: INSERT INTO small VALUES (1000, 1)
    hides: [not_compared]
  - {sql: "INSERT INTO orders (total) SELECT v FROM feed WHERE at <= current_date", meanwhile: &moved "UPDATE feed SET v = 9999", differs: &value [“11”, “9999”]}
  - {sql: "INSERT INTO marks SELECT 'x', v FROM feed WHERE at <= now()", meanwhile: *moved, differs: *value}
  - {sql: "INSERT INTO feed SELECT * FROM feed WHERE at <= current_date", meanwhile: *moved, differs: *value}
  - {sql: "WITH f AS (SELECT v, now() AS at FROM feed) UPDATE orders SET total = v, shipped = at FROM f WHERE id = 1", meanwhile: *moved, differs: *value}
  - {sql: "UPDATE orders o SET total = v FROM feed f WHERE f.id = o.id AND at < now()", meanwhile: *moved, differs: *value}
  - {sql: "UPDATE orders SET total = (SELECT v FROM feed WHERE at < now()), shipped = now() WHERE id = 1", meanwhile: *moved, differs: *value}
  - {sql: "UPDATE orders SET total = CASE WHEN now() > '2001-01-01' THEN (SELECT v FROM feed) END WHERE id = 1", meanwhile: *moved, differs: *value}
  - {sql: "UPDATE orders SET total = fed() WHERE id = 1", meanwhile: *moved, differs: *value}
  - {sql: "INSERT INTO orders (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET total = (SELECT v FROM feed)", meanwhile: *moved, differs: *value}
  - {sql: "WITH u AS (UPDATE orders SET total = (SELECT v FROM feed) WHERE id = 1) SELECT 1", meanwhile: *moved, differs: *value}
  - {since: 15, sql: "MERGE INTO orders o USING feed f ON f.id = o.id AND at < now() WHEN MATCHED THEN UPDATE SET total = v", meanwhile: *moved, differs: *value}
  - since: 15
    sql: MERGE INTO marks m USING (VALUES ('a'), ('b'), ('z')) s (name) ON m.name = s.name WHEN MATCHED AND n = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET n = 3 WHEN NOT MATCHED THEN INSERT VALUES (s.name, 0)
    shows: [Delete 1 row and update 2 rows and insert 1 row]
  - sql: UPDATE orders o SET total = s.v FROM (VALUES (1, 70), (1, 80)) s (id, v) WHERE o.id = s.id
    shows: ['→ ["1","open","70"']
    leaves: (SELECT total = 70 FROM orders WHERE id = 1)
  - name: an upsert whose serial is behind
    before: SELECT setval('orders_id_seq', 6)
    sql: INSERT INTO orders (total) VALUES (0) ON CONFLICT (id) DO UPDATE SET total = 0
    shows: [Update 1 row]
    differs: ["(id = 7): it would no longer update"]
  - before: CREATE UNIQUE INDEX ON orders (total)
    sql: INSERT INTO orders (total, state) VALUES (5, 'new') ON CONFLICT (total) WHERE state = 'x' DO UPDATE SET state = excluded.state
    shows: [Update 1 row, '"open","5"']
  - {sql: "INSERT INTO orders (id) VALUES (1), (1000) ON CONFLICT DO NOTHING", shows: [Insert 1 row]}
  - {sql: "INSERT INTO orders (id) VALUES (1), (2) ON CONFLICT (id) DO UPDATE SET total = 0 WHERE orders.id = 2", shows: [Update 1 row]}
  - {sql: "UPDATE orders SET code = 'long' WHERE id = 1", refused: "22001"}
  - {sql: "INSERT INTO orders (id) VALUES (1)", refused: "23505"}
  - before: ALTER TABLE orders ADD FOREIGN KEY (total) REFERENCES orders DEFERRABLE INITIALLY DEFERRED
    sql: UPDATE orders SET total = -1 WHERE id = 1
    refused: "23503"
  - before: CREATE DOMAIN grade AS int NOT NULL DEFAULT 3; CREATE TABLE graded (id int, g grade)
    sql: INSERT INTO graded (id) VALUES (1)
    shows: ['["1","3"]']
  - sql: UPDATE orders SET total = 1 / (SELECT v FROM feed) WHERE id = 1
    meanwhile: UPDATE feed SET v = 0
    differs: [division by zero]
  - sql: UPDATE orders SET total = 0 WHERE id = 1
    meanwhile: ALTER TABLE orders ADD more int
    differs: [its columns have changed]

  # What changes by itself.
  - sql: UPDATE orders SET shipped = now(), due = current_date + 30, total = (random() * 1.1)::int, note = note || gen_random_uuid() WHERE id = 1
    shows: ['"not_compared":["total","note","shipped","due"]']
  - {sql: "INSERT INTO orders (note) VALUES (md5(now()::text))", shows: ['"not_compared":["id","note"]']}
  - {sql: "UPDATE orders SET note = (now() - '2020-01-01' + total * interval '1s')::text WHERE id < 9", shows: ['"not_compared":["note"]']}
  - {sql: "UPDATE orders SET due = coalesce(due, current_date) WHERE id < 9", shows: ['"not_compared":["due"]']}
  - {sql: "INSERT INTO orders (id, due) VALUES (1, current_date + 1) ON CONFLICT (id) DO UPDATE SET due = excluded.due", shows: ['"not_compared":["due"]']}
  - name: the old value of a column that is overwritten counts
    sql: UPDATE orders SET shipped = now() WHERE id = 1
    meanwhile: UPDATE orders SET shipped = '2020-02-02' WHERE id = 1
    differs: [shipped was NULL when shown]
  - name: a time from the data is no clock
    before: UPDATE feed SET at = current_date
    sql: INSERT INTO orders (due) SELECT at FROM feed
    meanwhile: UPDATE feed SET at = at + 1
    differs: [due was shown to become]

  - sql: &payload UPDATE orders SET note = jsonb_build_object('amount', (SELECT v FROM feed), 'at', now(), 'until', now() + '7 days') WHERE id = 1
    meanwhile: *moved
    differs: &more [would now differ in more than its time]
  - {name: a payload, sql: *payload, shows: ['"not_compared":["note"]']}
  - {sql: &expiry "UPDATE orders SET shipped = now() + (SELECT v FROM feed) * interval '1 day' WHERE id = 1", meanwhile: *moved, differs: *more}
  - {name: an expiry, sql: *expiry}
  - {sql: &noted "UPDATE orders SET note = concat(state, v, ' seen ', to_char(now(), 'HH24:MI:SS')) FROM feed WHERE orders.id < 4", meanwhile: *moved, differs: *more}
  - {name: a note with whole seconds, sql: *noted, meanwhile: SELECT pg_sleep(1)}

  # What is shown.
  - before: UPDATE orders SET note = repeat('x', 400) || 'old' || repeat('y', 400)
    sql: UPDATE orders SET note = replace(note, 'old', 'new') WHERE id = 1
    shows: ['"1","…xxx', 'yyy…","…xxx']
  - {sql: "UPDATE orders SET note = 'NULL' WHERE id = 1", shows: ["[\"1\",\"NULL\",\"'NULL'\"]"]}
  - {sql: "UPDATE orders SET note = E'<c>&amp;\\r\\x01\"\\\\(,)', code = '' WHERE id = 1", later: "UPDATE orders SET total = total"}
  - {sql: "DELETE FROM orders WHERE id = 1 RETURNING note", before: "UPDATE orders SET note = E'</c>&lt;\\r\\n\"\\\\{,}é', code = ''"}

  # What is not tried.
  - {sql: "ALTER TABLE orders ADD n int", shows: ['"unchecked":true', "unchecked and can't be undone"], no_undo: schema change}
  - {sql: TRUNCATE marks, shows: ['"unchecked":true'], hides: [row_count], no_undo: TRUNCATE, leaves: NOT EXISTS (TABLE marks)}
  - before: CREATE TABLE many AS SELECT generate_series(1, 100001) n
    sql: DELETE FROM many
    shows: [Delete 100001 rows, '"unchecked":true']
    no_undo: past the limit of 100000 rows
