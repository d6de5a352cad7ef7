# Cases at the edges of what internal/roundtrip draws, each as small as it can be.
schema: |
  CREATE TABLE orders (id serial PRIMARY KEY, code text UNIQUE, name text, total int DEFAULT 0, at timestamptz DEFAULT now(), day date DEFAULT current_date, touched timestamp(6));
  INSERT INTO orders (code, at, day) VALUES ('a', '2020-01-01', '2020-01-01'), ('b', '2020-01-01', '2020-01-01');
  CREATE TABLE lines (id int PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE, n int, day date); INSERT INTO lines VALUES (1, 1, 0);
  CREATE TABLE parts (id serial PRIMARY KEY, up int, n int) PARTITION BY RANGE (id);
  CREATE TABLE parts_low PARTITION OF parts FOR VALUES FROM (1) TO (100); CREATE TABLE parts_high PARTITION OF parts DEFAULT; INSERT INTO parts (n) VALUES (1);
  CREATE TABLE log (what text);
  CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (TG_OP); RETURN NULL; END';
  CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := now(); RETURN NEW; END';
  CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
    UPDATE orders o SET total = (SELECT coalesce(sum(n), 0) FROM lines WHERE order_id = o.id) WHERE id IN (OLD.order_id, NEW.order_id); RETURN NULL; END$$
policy: |
  table_access: {default: read_write}
cases:
  # How far a write reaches.
  - name: a partition has its parent's trigger
    before: CREATE TRIGGER log AFTER DELETE ON parts FOR EACH ROW EXECUTE FUNCTION log()
    sql: DELETE FROM parts_low WHERE id = 1
    shows: [also change public.log]
    foreseen: true
    conflicts: [public.log]
  - name: a view gives a key the name of another column
    before: |
      CREATE VIEW named AS SELECT id, code AS name FROM orders;
      CREATE TABLE mails (code text REFERENCES orders (code) ON UPDATE SET NULL); INSERT INTO mails VALUES ('a')
    sql: UPDATE named SET name = 'z' WHERE id = 1
    shows: ['public.mails ["a"] → [null]']
  - name: a generated key cascades
    before: |
      ALTER TABLE orders ADD loud text UNIQUE GENERATED ALWAYS AS (upper(code)) STORED;
      CREATE TABLE mails (code text REFERENCES orders (loud) ON UPDATE CASCADE); INSERT INTO mails VALUES ('A')
    sql: UPDATE orders SET code = 'z' WHERE id = 1
    shows: ['public.mails ["A"] → ["Z"]']
  - name: rows that an earlier trigger left, and that were too many to read
    before: |
      ALTER TABLE orders ADD filler text, ALTER filler SET STORAGE PLAIN; INSERT INTO orders (filler) SELECT repeat('x', 5000) FROM generate_series(1, 1100);
      ALTER TABLE lines DROP CONSTRAINT lines_order_id_fkey; CREATE TRIGGER add_up AFTER UPDATE ON lines FOR EACH ROW EXECUTE FUNCTION add_up()
    statements: ["UPDATE lines SET n = 1 WHERE id = 1", "WITH i AS (INSERT INTO orders (code) VALUES ('c')) SELECT"]
    hides: [unchecked]
    no_undo: searching the whole table
  - name: a partition's trigger changes another partition
    before: |
      INSERT INTO parts VALUES (200, NULL, 1);
      CREATE FUNCTION follow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE parts_high SET n = NEW.n; RETURN NULL; END';
      CREATE TRIGGER follow AFTER UPDATE ON parts_low FOR EACH ROW EXECUTE FUNCTION follow()
    sql: UPDATE parts_low SET n = 2 WHERE id = 1
  - {name: a table with no columns, before: "CREATE TABLE bare ()", sql: "INSERT INTO bare DEFAULT VALUES", shows: [Insert 1 row], no_undo: no columns}

  # What changes by itself.
  - sql: WITH i AS (INSERT INTO orders (code) VALUES ('c')) INSERT INTO orders (id, code, at) VALUES (50, 'd', '2020-01-01')
    shows: ['"not_compared":["id","at","day"]']
  - since: 15
    sql: MERGE INTO orders USING (VALUES (1), (2)) s (n) ON false WHEN NOT MATCHED AND n = 1 THEN INSERT (id) VALUES (50) WHEN NOT MATCHED THEN INSERT (code) VALUES ('c')
    shows: ['"not_compared":["id","at","day"]']
  - {sql: "UPDATE orders SET at = 'now()' WHERE id = 1", shows: ['"not_compared":["at"]']}
  - name: a copy of today's date
    statements: ["INSERT INTO orders (code) VALUES ('c')", "INSERT INTO lines (id, day) SELECT 2, day FROM orders WHERE code = 'c'"]
    shows: ['"not_compared":["day"]']
  - name: a new row is changed in its partition
    statements: ["INSERT INTO parts (n) VALUES (7)", "UPDATE parts_low SET n = 8 WHERE n = 7"]
  - name: a row that an earlier trigger has stamped is deleted
    before: &summed |
      CREATE TRIGGER add_up AFTER INSERT OR UPDATE OR DELETE ON lines FOR EACH ROW EXECUTE FUNCTION add_up();
      CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch()
    statements: &stamped ["UPDATE lines SET n = 1 WHERE id = 1", "DELETE FROM orders WHERE id = 1"]
    shows: ['"not_compared":["touched"]']
  - {name: that stamp excuses no other column, before: *summed, statements: *stamped, meanwhile: "UPDATE orders SET at = now()", differs: [at was “2020]}
  - name: the old value counts, though a view renames its column
    before: CREATE VIEW timed AS SELECT id, at AS placed FROM orders
    sql: UPDATE timed SET placed = now() WHERE id = 1
    meanwhile: UPDATE orders SET at = '2021-01-01'
    differs: [at was “2020]
  - name: a view's names for columns excuse no others
    before: CREATE VIEW crossed AS SELECT id, code AS name, name AS code FROM orders
    sql: UPDATE crossed SET name = random(), code = (SELECT max(n) FROM lines) WHERE id = 1
    meanwhile: UPDATE lines SET n = 5
    differs: [name was shown to become “0”]
  - name: a view of a view, with braces in a name and a query among its columns
    before: |
      CREATE VIEW inner_view AS SELECT day AS "{ d", id, (SELECT n FROM lines LIMIT 1) FROM orders;
      CREATE VIEW outer_view AS SELECT id, "{ d" AS due FROM inner_view
    sql: UPDATE outer_view SET due = current_date + 30 WHERE id = 1
    shows: ['"not_compared":["day"]']
  - name: a generated column is redefined
    before: ALTER TABLE lines ADD more int GENERATED ALWAYS AS (n + 1) STORED
    sql: UPDATE lines SET n = 5 WHERE id = 1
    meanwhile: ALTER TABLE lines DROP more, ADD more int GENERATED ALWAYS AS (n + 2) STORED
    differs: [its columns have changed]

  # Undo.
  - name: a row comes before the one that it refers to
    before: ALTER TABLE parts ADD FOREIGN KEY (up) REFERENCES parts ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED
    statements: ["INSERT INTO parts VALUES (5, 6)", "INSERT INTO parts VALUES (6)", "UPDATE parts SET n = 9 WHERE id > 0"]
  - name: a swap of unique values
    statements: ["UPDATE orders SET code = '-' WHERE id = 1", "UPDATE orders SET code = 'a' WHERE id = 2", "UPDATE orders SET code = 'b' WHERE id = 1"]
  - name: a partition that its own table refers to
    before: ALTER TABLE parts ADD FOREIGN KEY (up) REFERENCES parts ON DELETE CASCADE
    sql: INSERT INTO parts_high VALUES (200, 1)
  - name: a merge moves a row that others refer to
    since: 15
    before: CREATE TABLE uses (part int REFERENCES parts ON UPDATE CASCADE ON DELETE CASCADE); INSERT INTO uses VALUES (1)
    sql: MERGE INTO parts p USING (VALUES (1), (2)) s (n) ON p.n = s.n WHEN MATCHED THEN UPDATE SET id = 200 WHEN NOT MATCHED THEN INSERT (n) VALUES (2)
  - name: a trigger stamps a row that the undo has put back
    before: |
      ALTER TABLE lines DROP CONSTRAINT lines_order_id_fkey, ADD FOREIGN KEY (order_id) REFERENCES orders ON DELETE SET NULL;
      CREATE TRIGGER add_up AFTER UPDATE ON lines FOR EACH ROW EXECUTE FUNCTION add_up();
      CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch()
    sql: DELETE FROM orders WHERE id = 1
  - name: the check of one table's stamps moves the rows of another
    before: |
      ALTER TABLE lines ADD touched timestamptz, DROP CONSTRAINT lines_order_id_fkey, ADD FOREIGN KEY (order_id) REFERENCES orders ON UPDATE CASCADE;
      CREATE TRIGGER add_up AFTER UPDATE ON lines FOR EACH ROW EXECUTE FUNCTION add_up();
      CREATE TRIGGER touch BEFORE UPDATE ON lines FOR EACH ROW EXECUTE FUNCTION touch()
    sql: UPDATE orders SET id = 10 WHERE id = 1
    later: UPDATE lines SET n = n
  - name: rows with no key, whose stamp has moved, are told apart by their times
    before: |
      CREATE TABLE visits (n int, day date, touched date); INSERT INTO visits SELECT 1, date '2020-01-01' + n FROM generate_series(1, 30) n;
      CREATE TRIGGER touch BEFORE UPDATE ON visits FOR EACH ROW EXECUTE FUNCTION touch()
    sql: INSERT INTO visits VALUES (1, '2021-01-01')
    later: UPDATE visits SET n = n
  - name: keys that rows of the same table refer to are shifted
    before: CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree ON UPDATE CASCADE); INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2)
    sql: UPDATE tree SET id = id - 1 WHERE id > 0
    once: true
