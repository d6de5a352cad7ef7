schema: |
  CREATE TABLE orders (id int PRIMARY KEY, state text, total int DEFAULT 0, touched timestamptz, version int DEFAULT 1);
  INSERT INTO orders VALUES (1, 'open', 5, '2020-01-01'), (2, 'open', 0, '2020-01-01');
  CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := now(); NEW.version := OLD.version + 1; RETURN NEW; END';
  CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION touch();
  CREATE TABLE notes (text text, touched timestamp(0), version int DEFAULT 1); INSERT INTO notes VALUES ('a');
  CREATE TRIGGER touch BEFORE UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION touch();

  CREATE TABLE lines (id int PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE, amount int); INSERT INTO lines VALUES (1, 1, 5);
  CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
    UPDATE orders o SET total = (SELECT coalesce(sum(amount), 0) FROM lines WHERE order_id = o.id) WHERE id IN (OLD.order_id, NEW.order_id);
    RETURN NULL; EXCEPTION WHEN division_by_zero THEN RETURN NULL; END$$;
  CREATE TRIGGER add_up AFTER INSERT OR UPDATE OR DELETE ON lines FOR EACH ROW EXECUTE FUNCTION add_up();

  CREATE TABLE log (id serial, at timestamptz DEFAULT now(), what text);
  CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log (what) VALUES (TG_OP); RETURN NULL; END';
  CREATE TABLE parts (id int PRIMARY KEY, n int) PARTITION BY LIST (id); CREATE TABLE parts_1 PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (1, 1);
  CREATE TRIGGER log AFTER UPDATE ON parts_1 FOR EACH ROW EXECUTE FUNCTION log();

  CREATE VIEW totals AS SELECT id AS order_id, sum(total) AS total FROM orders GROUP BY 1;
  CREATE FUNCTION set_total() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE orders SET total = NEW.total WHERE id = OLD.order_id; RETURN NEW; END';
  CREATE TRIGGER set_total INSTEAD OF UPDATE ON totals FOR EACH ROW EXECUTE FUNCTION set_total()
policy: |
  table_access: {default: read_write}
cases:
  - sql: UPDATE orders SET state = 'paid' WHERE id = 1
    shows: ['"not_compared":["touched"]', It fires triggers, touched (after)]
  - name: a stamp excuses no other column
    sql: UPDATE orders SET state = 'paid' WHERE id = 1
    meanwhile: UPDATE orders SET total = 6 WHERE id = 1
    differs: [total was “5” when shown]
  - name: a stamp that has moved is no later work
    sql: UPDATE orders SET state = 'paid' WHERE id = 1
    later: UPDATE orders SET total = 6 WHERE id = 1; UPDATE orders SET total = 5 WHERE id = 1
  - sql: INSERT INTO orders (id) VALUES (3)
    later: UPDATE orders SET total = 6 WHERE id = 3; UPDATE orders SET total = 0 WHERE id = 3
  - sql: UPDATE orders SET state = 'paid', touched = now() WHERE id = 1
    later: UPDATE orders SET total = 6 WHERE id = 1
    conflicts: ["(id = 1): total was “5” after the write, and is “6” now"]
  - {name: whole seconds and no key, statements: ["UPDATE notes SET text = 'b' WHERE text = 'a'", "UPDATE notes SET text = 'c' WHERE text = 'b'"], shows: ['"not_compared":["touched"]']}
  - before: CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := now(); RETURN NEW; END'
    sql: INSERT INTO lines VALUES (2, 1, 7)
    shows: [also change public.orders, '{"table":"public.orders","cause":"trigger","inserted":0,"updated":1,"deleted":0,"note"']
    hides: [undo_note]
    leaves: (SELECT total = 12 FROM orders WHERE id = 1)
  - {name: a counter in another table, sql: "INSERT INTO lines VALUES (2, 1, 7)", foreseen: true, conflicts: ["public.orders (id = 1)"]}
  - name: a large table that a key leads to
    before: |
      DROP TRIGGER touch ON orders; ALTER TABLE orders ADD filler char(1000) DEFAULT ''; INSERT INTO orders (id) SELECT generate_series(3, 9000)
    sql: INSERT INTO lines VALUES (2, 1, 7)
    later: INSERT INTO lines VALUES (3, 2, 1)
    keeps: (SELECT total = 5 FROM orders WHERE id = 1)
  - {sql: "DELETE FROM orders WHERE id = 1"}
  - sql: UPDATE parts SET n = 2 WHERE id = 1
    shows: [also change public.log, "can't be undone, as its triggers"]
    foreseen: true
    conflicts: ["public.log (id = ", a trigger would insert this row]
  - sql: UPDATE parts SET n = 2 WHERE id = 1
    meanwhile: CREATE TRIGGER again AFTER UPDATE ON parts_1 FOR EACH ROW EXECUTE FUNCTION log()
    differs: ["public.log: it would now insert 2 rows, and was shown to insert 1 row"]
  - sql: DELETE FROM parts WHERE id = 1
    hides: [warning]
    meanwhile: CREATE CONSTRAINT TRIGGER late AFTER DELETE ON parts_1 INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION log()
    differs: ["public.log: it would now insert 1 row"]
  - {sql: "UPDATE totals SET total = 9 WHERE order_id = 2", shows: [Update 1 row in public.totals, '→ ["2","open","9"']}
  - name: a view's trigger reads the clock
    before: |
      DROP TRIGGER touch ON orders;
      CREATE OR REPLACE FUNCTION set_total() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE orders SET total = NEW.total, touched = now() WHERE id = OLD.order_id; RETURN NEW; END'
    sql: UPDATE totals SET total = 9 WHERE order_id = 2
    shows: ['"not_compared":["touched"]']
  - name: a trigger that keeps the value
    before: |
      CREATE FUNCTION stay() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF OLD.state = ''paid'' THEN NEW.state := OLD.state; END IF; RETURN NEW; END';
      CREATE TRIGGER stay BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION stay()
    sql: UPDATE orders SET state = 'paid' WHERE id = 1
    foreseen: true
    conflicts: ["(id = 1): state was “open” before the write, and a trigger would make it “paid”"]
  - name: columns that a trigger derives
    before: &derived |
      CREATE TABLE posts (id int PRIMARY KEY, title text, slug text, fee int, closed timestamptz, created timestamptz);
      INSERT INTO posts VALUES (1, 'Hello', 'my-own', 0, '2020-01-01', '2019-01-01');
      CREATE FUNCTION derive() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
        IF TG_OP = 'INSERT' THEN NEW.created := now();
        ELSIF NEW.title <> OLD.title THEN NEW.slug := lower(NEW.title); NEW.fee := OLD.fee + 25; NEW.closed := CASE WHEN NEW.title = 'Hello' THEN now() END;
        END IF; RETURN NEW; END$$;
      CREATE TRIGGER derive BEFORE INSERT OR UPDATE ON posts FOR EACH ROW EXECUTE FUNCTION derive()
    sql: UPDATE posts SET title = 'World' WHERE id = 1
  - {name: a time of creation, before: *derived, sql: "DELETE FROM posts WHERE id = 1"}
  - name: a running total over a cascade
    before: |
      CREATE OR REPLACE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN UPDATE orders SET total = total + coalesce(NEW.amount, 0) - coalesce(OLD.amount, 0) WHERE id IN (OLD.order_id, NEW.order_id); RETURN NULL; END'
    sql: DELETE FROM orders WHERE id = 1
  - name: a trigger that keeps the last value
    before: |
      ALTER TABLE orders ADD was text DEFAULT 'new';
      CREATE FUNCTION was() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.was := OLD.state; RETURN NEW; END';
      CREATE TRIGGER was BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION was()
    sql: UPDATE orders SET state = 'paid' WHERE id = 1
    foreseen: true
    conflicts: ["was was “new” before the write"]
  - name: a trigger that writes the row again
    before: |
      CREATE TABLE twice (id int PRIMARY KEY, n int, touched timestamptz); INSERT INTO twice VALUES (1, 1), (2, 2);
      CREATE FUNCTION again() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE twice SET touched = now() WHERE id = NEW.id; RETURN NULL; END';
      CREATE TRIGGER again AFTER UPDATE OF n ON twice FOR EACH ROW EXECUTE FUNCTION again()
    sql: UPDATE twice SET n = 5 WHERE id = 1
    shows: [Update 1 row, '"not_compared":["touched"]']
  - before: CREATE RULE noted AS ON DELETE TO notes DO INSTEAD UPDATE notes SET text = 'gone' WHERE text = OLD.text
    sql: DELETE FROM notes WHERE text = 'a'
    shows: [Update 1 row]
    no_undo: has rules
