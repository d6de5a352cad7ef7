# Cascades, partitions and the order of an undo.
schema: |
  CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text UNIQUE, price numeric, tags text[], doc jsonb, raw json,
    ratio float8, span interval, paid bool, twice numeric GENERATED ALWAYS AS (price * 2) STORED);
  INSERT INTO orders (code, price, tags, doc, raw, ratio, span, paid) VALUES
    ('a', 1.500, '[0:1]={"x y",NULL}', '{"n": 1.10, "s": "\""}', '{ "a":1,"a":2 }', 0.1::float8 + 0.2, '1 mon -2 days', true),
    ('b', 12345678901234567890.123456789, '{}', 'null', NULL, 'NaN', NULL, false);
  CREATE TABLE lines (id serial PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE, place int, UNIQUE (order_id, place));
  INSERT INTO lines (order_id, place) VALUES (1, 3), (1, 2), (1, 1), (2, 1);
  CREATE TABLE remarks (line int REFERENCES lines ON DELETE CASCADE, text text); INSERT INTO remarks VALUES (1, 'x'), (1, 'x');
  CREATE TABLE mails (id int PRIMARY KEY, code text REFERENCES orders (code) ON DELETE SET NULL ON UPDATE CASCADE); INSERT INTO mails VALUES (1, 'a');
  CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree ON DELETE CASCADE); INSERT INTO tree SELECT n, nullif(n - 1, 0) FROM generate_series(1, 30) n;
  CREATE VIEW all_orders AS SELECT id, code FROM orders;
  CREATE TABLE parts (id int, kind int, note text, PRIMARY KEY (id, kind)) PARTITION BY LIST (kind);
  CREATE TABLE parts_1 PARTITION OF parts FOR VALUES IN (1);
  CREATE TABLE parts_2 (note text, kind int NOT NULL, id int NOT NULL); ALTER TABLE parts ATTACH PARTITION parts_2 FOR VALUES IN (2);
  INSERT INTO parts VALUES (1, 1, 'one'), (2, 1, 'two'), (3, 2, 'three');
  CREATE TABLE uses (id int, kind int, FOREIGN KEY (id, kind) REFERENCES parts ON DELETE CASCADE); INSERT INTO uses VALUES (3, 2);
  CREATE TABLE animals (name text); CREATE TABLE dogs (tricks int) INHERITS (animals); INSERT INTO animals VALUES ('a'); INSERT INTO dogs VALUES ('a', 3)
policy: |
  table_access: {default: read_write}
cases:
  - sql: DELETE FROM orders WHERE id > 0
    shows: [Delete 2 rows in public.orders, '"row_count":2', '"true","3.000"]', 'rows of public.lines, public.remarks, public.mails, by cascade',
      '{"table":"public.remarks","cause":"cascade","inserted":0,"updated":0,"deleted":2', 'public.mails ["1","a"] → ["1",null]']
  - {sql: "DELETE FROM all_orders WHERE code = 'a'", shows: [in public.all_orders, rows of public.lines]}
  - sql: DELETE FROM orders WHERE id = 1
    meanwhile: UPDATE remarks SET text = 'y'
    differs: [public.remarks]
  - sql: DELETE FROM orders WHERE id = 2
    meanwhile: INSERT INTO remarks VALUES (4, 'new')
    differs: ["public.remarks (line = 4, text = new): it would now also delete"]
  - {sql: "UPDATE orders SET code = 'c', price = 7, tags = NULL, doc = '{}', raw = '1', ratio = 1, span = '1s' WHERE id = 1", shows: ['public.mails ["1","a"] → ["1","c"]']}
  - {sql: "INSERT INTO orders (code) VALUES ('c')", shows: ['"not_compared":["id"]']}
  - {sql: "UPDATE lines SET place = place + 1 WHERE order_id = 1", once: true}
  - {sql: "UPDATE mails SET id = id + 5 WHERE id = 1", shows: ['["1","a"] → ["6","a"]']}
  - {sql: "DELETE FROM tree WHERE id = 25", shows: [Delete 6 rows]}
  - {sql: "DELETE FROM tree WHERE id = 1", shows: [Delete 30 rows]}
  - {sql: "DELETE FROM parts_2 WHERE id = 3", shows: [rows of public.uses]}
  - {sql: "DELETE FROM parts WHERE id > 1", shows: ['["3","2","three"] → null', rows of public.uses]}
  - {sql: "UPDATE parts SET kind = 2 WHERE kind = 1", shows: [Update 2 rows, '["2","1","two"] → ["2","2","two"]']}
  - {sql: "INSERT INTO parts VALUES (1, 1, 'x'), (9, 2, 'y') ON CONFLICT (id, kind) DO UPDATE SET note = excluded.note", shows: [Update 1 row and insert 1 row]}
  - {sql: "DELETE FROM animals WHERE name = 'a'", shows: [Delete 2 rows in public.animals, 'public.dogs ["a","3"]']}
  - {sql: "WITH d AS (DELETE FROM remarks WHERE line = 1 RETURNING text) INSERT INTO animals TABLE d", shows: ["Delete 2 rows in public.remarks, insert 2 rows in public.animals"]}
  - {before: "INSERT INTO orders (code) VALUES ('c')", sql: "UPDATE orders SET id = DEFAULT WHERE code = 'c'", no_undo: GENERATED ALWAYS}

  # An undo never overwrites later work.
  - sql: UPDATE orders SET price = 2 WHERE id > 0
    later: UPDATE orders SET paid = true WHERE id = 2
    conflicts: ["public.orders (id = 2): paid was “false” after the write, and is “true” now"]
  - {sql: "UPDATE orders SET price = 2 WHERE id = 2", later: "DELETE FROM orders WHERE id = 2", conflicts: ["(id = 2): this row has been deleted"]}
  - {sql: "DELETE FROM mails WHERE id = 1", later: "INSERT INTO mails VALUES (1, 'b')", conflicts: ["(id = 1): a row with this key exists again"]}
  - {sql: "DELETE FROM orders WHERE id = 2", later: "INSERT INTO orders (code) VALUES ('b')", conflicts: [orders_code_key]}
  - {sql: "DELETE FROM lines WHERE id = 4", later: "DELETE FROM orders WHERE id = 2", conflicts: [lines_order_id_fkey]}
  - {sql: "INSERT INTO tree VALUES (40, 1)", later: "INSERT INTO tree VALUES (41, 40)", conflicts: ["public.tree (id = 41)"]}
  - {sql: "INSERT INTO orders (code) VALUES ('c')", later: "INSERT INTO mails VALUES (2, 'c')", conflicts: ["public.mails (id = 2): a cascade would update this row"]}
  - {sql: "UPDATE orders SET code = 'c' WHERE id = 2", later: "INSERT INTO mails VALUES (2, 'c')", conflicts: ["public.mails (id = 2)"]}
  - {sql: "INSERT INTO remarks VALUES (2, 'z')", later: "UPDATE remarks SET text = 'y' WHERE line = 2", conflicts: [changed or deleted since]}
  - {sql: "INSERT INTO remarks VALUES (1, 'x')"}
  - {sql: "UPDATE orders SET price = 2 WHERE id = 1", later: "ALTER TABLE orders ADD more int", keeps: "(SELECT price = 1.5 FROM orders WHERE id = 1)"}
  - {sql: "INSERT INTO mails VALUES (2, 'a')", later: "ALTER TABLE mails ADD more int; UPDATE mails SET more = 1", conflicts: [a value for more]}
  - {sql: "UPDATE orders SET paid = NULL WHERE id = 1", later: "ALTER TABLE orders RENAME paid TO settled", conflicts: [the column paid]}

  # Change sets.
  - name: a new key that later statements copy
    statements:
      - INSERT INTO orders (code) VALUES ('new')
      - INSERT INTO lines (order_id, place) SELECT id, 1 FROM orders WHERE code = 'new'
      - SELECT count(*) FROM lines
      - UPDATE orders SET price = (SELECT count(*) FROM lines) WHERE code = 'new'
      - UPDATE lines SET order_id = (SELECT max(id) FROM orders), place = 2 WHERE id = 4
      - DELETE FROM lines WHERE place = 1
    shows: ['"statement":2,"cause":"write"', '"not_compared":["id","order_id"]', '"row_count":6']
  - name: the copy excuses no other column
    statements:
      - INSERT INTO orders (code) VALUES ('new')
      - INSERT INTO lines (order_id, place) SELECT max(id), (SELECT count(*) FROM tree) FROM orders
    meanwhile: DELETE FROM tree WHERE id = 30
    differs: ["place was shown to become “30”, and would become “29”"]
  - name: a copy must stay one
    before: ALTER TABLE orders DROP CONSTRAINT orders_code_key CASCADE
    statements: ["INSERT INTO orders (code) VALUES ('new')", "INSERT INTO lines (order_id) SELECT min(id) FROM orders WHERE code = 'new'"]
    meanwhile: INSERT INTO orders (code) VALUES ('new')
    differs: [order_id was shown as a value that this write generates]
  - name: a copy beside data
    statements: ["INSERT INTO orders (code) VALUES ('new')", "INSERT INTO animals SELECT jsonb_build_object('order', max(id), 'n', (SELECT count(*) FROM tree)) FROM orders"]
    meanwhile: DELETE FROM tree WHERE id = 30
    differs: [name would now differ]
  - name: one statement's chance excuses no other statement
    statements:
      - UPDATE orders SET price = random() WHERE id = 1
      - UPDATE orders SET price = (SELECT count(*) FROM tree) WHERE id = 2
    meanwhile: DELETE FROM tree WHERE id = 30
    differs: ["(id = 2): price was shown to become “30”"]
  - name: a deferred constraint is checked at the end
    before: ALTER TABLE lines ALTER CONSTRAINT lines_order_id_fkey DEFERRABLE INITIALLY DEFERRED
    statements: ["INSERT INTO lines (order_id) VALUES (50)", "INSERT INTO orders (id) OVERRIDING SYSTEM VALUE VALUES (50)"]
  - name: a failure is named
    statements: ["DELETE FROM tree WHERE id = 1", "INSERT INTO mails VALUES (1, 'a')"]
    refused: "Statement 2: "
