schema: |
  CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT generate_series(1, 5), 0;
  CREATE TABLE history (id int); CREATE TABLE archive (id int, n int);
  CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO history VALUES (NEW.id); RETURN NULL; END';
  CREATE TRIGGER remember AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION remember();
  CREATE VIEW low AS SELECT * FROM t WHERE id < 3; CREATE VIEW lowest AS SELECT id FROM low; CREATE MATERIALIZED VIEW kept AS TABLE lowest;
  CREATE VIEW live AS SELECT * FROM archive WHERE n IS DISTINCT FROM -1;
  CREATE FUNCTION hide() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE archive SET n = -1 WHERE id = OLD.id; RETURN OLD; END';
  CREATE TRIGGER hide INSTEAD OF DELETE ON live FOR EACH ROW EXECUTE FUNCTION hide();
  CREATE TABLE parts (id int) PARTITION BY RANGE (id);
  CREATE TABLE parts_1 PARTITION OF parts FOR VALUES FROM (0) TO (3); CREATE TABLE parts_2 PARTITION OF parts DEFAULT;
  INSERT INTO parts VALUES (1), (2), (3);
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false}
cases:
  - {sql: "UPDATE t SET n = 1 WHERE id > 0", changed: 5, want: '"rowCount":5,'}
  - {sql: "WITH u AS (UPDATE t SET n = 2 WHERE id > 0 RETURNING id) SELECT * FROM u WHERE false", changed: 5, want: '"rows":\[\],"rowCount":5,'}
  - {sql: "WITH u AS (UPDATE t SET n = 2 WHERE id = 1) SELECT generate_series(1, 9)", changed: 1, want: '"rowCount":1,'}
  - {sql: "WITH u AS (UPDATE low SET n = 3 WHERE id > 0) SELECT", changed: 2}
  - {sql: "WITH u AS (UPDATE parts SET id = id + 1 WHERE id > 0) SELECT", changed: 3}
  - {sql: "WITH u AS (INSERT INTO t VALUES (5, 0), (6, 0) ON CONFLICT (id) DO UPDATE SET n = 0) SELECT", changed: 2}
  - {sql: "WITH d AS (DELETE FROM t WHERE id > 4 RETURNING *) INSERT INTO archive TABLE d", changed: 4, want: '"rowCount":4,'}
  - {sql: "WITH d AS (DELETE FROM live WHERE id > 0) SELECT", changed: 2}
  - {sql: "WITH u AS (UPDATE parts SET id = 9 WHERE id = 2), i AS (INSERT INTO parts VALUES (1)) SELECT", changed: 2}
  - {sql: "EXPLAIN ANALYZE UPDATE t SET n = 4 WHERE id > 1", changed: 3, want: '"rowCount":3,'}
  - {sql: "EXPLAIN UPDATE t SET n = 4 WHERE id > 1", changed: 0}
  - {sql: "SELECT * FROM t FOR UPDATE", changed: 0, want: '"rowCount":4,'}
  - {sql: "SELECT * INTO made FROM t", changed: 4, want: '"rowCount":4,'}
  - {sql: "EXPLAIN ANALYZE CREATE TABLE explained AS TABLE t", changed: 4}
  - {sql: "WITH m AS (MERGE INTO t USING archive a ON a.id = t.id WHEN NOT MATCHED THEN INSERT VALUES (a.id)) SELECT", since: 17, changed: 2}

  # The log has the tables whose rows were read.
  - {sql: TABLE lowest, tables: [public.low, public.lowest, public.t]}
  - {sql: "SELECT FROM kept, t", tables: [public.kept, public.low, public.lowest, public.t]}
  - {sql: TABLE parts_1, tables: [public.parts, public.parts_1]}
  - {sql: "SELECT FROM pg_tables", tables: [pg_catalog.pg_tables]}

  # A kept plan has the type that its key had.
  - {sql: "SELECT n FROM t WHERE id = $1", params: [1], want: '"rowCount":1'}
  - change: ALTER TABLE made ADD PRIMARY KEY (id)
    sql: CREATE INDEX ON archive (id)
  - {sql: "SELECT n FROM made WHERE id = $1", params: [1], want: '"rowCount":1'}
  - change: ALTER TABLE made ALTER id TYPE bigint; INSERT INTO made VALUES (3000000000, 9)
    sql: SELECT n FROM made WHERE id = $1
    params: [3000000000]
    want: '"n":9'
  - {change: ALTER TABLE made ALTER id TYPE text, sql: "SELECT n FROM made WHERE id = $1", params: ["3000000000"], want: '"n":9'}
