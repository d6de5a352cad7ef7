schema: |
  CREATE TABLE pay (id int PRIMARY KEY, who text, shown bool, email text, n int DEFAULT 0);
  INSERT INTO pay VALUES (1, 'SECRET', false, 'SECRET'), (2, '7', true, 'SECRET');
  INSERT INTO pay SELECT i, i, true, 'SECRET' FROM generate_series(3, 2000) i; ANALYZE pay;
  CREATE VIEW open_pay AS SELECT id, who, n FROM pay WHERE upper(lower(upper(shown::text))) = 'TRUE';
  CREATE VIEW over_open AS SELECT id, who FROM open_pay;
  CREATE TABLE allowed AS SELECT generate_series(2, 2000) AS id;
  CREATE VIEW joined AS SELECT id, who, who::int AS number FROM pay JOIN allowed USING (id);
  CREATE VIEW mailed AS SELECT id, who, email FROM pay WHERE upper(lower(upper(shown::text))) = 'TRUE';
  CREATE VIEW barred WITH (security_barrier) AS SELECT id, who, n FROM pay WHERE shown;
  CREATE VIEW narrow AS SELECT id, n, lower(who) = '' AS blank FROM pay;
  CREATE VIEW keyless AS SELECT who, n FROM pay WHERE shown;
  CREATE VIEW ticking AS SELECT id, n, clock_timestamp() AS at FROM pay WHERE shown;
policy: |
  table_access:
    default: read_write
    tables: {pay: deny, open_pay: read_write, joined: read, mailed: read, barred: read_write, narrow: read_write,
      keyless: read_write, ticking: read_write}
  column_masks: {pay: {email: full-redact}}
cases:
  # The agent's filters run after the view's.
  - {sql: "SELECT count(*) FROM open_pay WHERE who::int > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM over_open WHERE who::int > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM joined WHERE who::int > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM joined WHERE number > 0", want: '"count":1999'}
  - {sql: "SELECT count(email) FROM mailed WHERE who::int > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM mailed WHERE who::int > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM barred WHERE who::int > 0", want: '"count":1999'}
  - {sql: "SELECT who FROM open_pay WHERE id = 1 AND who::int > 0", want: '"rows":\[\]'}
  - {sql: "WITH p AS (TABLE open_pay) SELECT count(*) FROM allowed a JOIN p ON p.who::int = a.id", want: '"count":1999'}
  # A lookup keeps its index, and its answer.
  - {sql: "EXPLAIN SELECT who FROM open_pay WHERE id = 7 AND who::int > 0", want: 'Index Scan using pay_pkey'}
  - {sql: "EXPLAIN SELECT email FROM mailed m WHERE m.id IN ($1, 8)", params: [7], want: 'pay_pkey'}
  - {sql: "SELECT who FROM open_pay WHERE id = 7", same: true}
  - {sql: "SELECT who FROM open_pay WHERE id = 8", same: true}
  - {sql: "SELECT public.open_pay.who FROM public.open_pay WHERE id BETWEEN 3 AND 4 AND who <> 'it''s'", same: true}
  - {sql: "SELECT a.id, p FROM allowed a LEFT JOIN open_pay p ON p.id = a.id + 1 WHERE a.id < 5 AND p.id > 3", same: true}
  - {sql: "SELECT id FROM allowed FULL JOIN over_open USING (id) WHERE id < 4 ORDER BY 1", same: true}
  - {sql: "SELECT (array_agg(p ORDER BY id))[1].who FROM open_pay p", same: true}

  - {sql: "EXPLAIN SELECT FROM open_pay WHERE id = ANY (ARRAY[$1::int, 4 + 4]) AND who ~ '7'", params: [7], want: 'pay_pkey'}
  # What can't fail needs no fence, so orders, joins and locks work as they do without one.
  - {sql: "EXPLAIN SELECT id, who::int AS k FROM open_pay WHERE n = 0 OR who IS NULL ORDER BY id DESC LIMIT 3", want: 'Index Scan Backward using pay_pkey'}
  - {sql: "EXPLAIN SELECT (SELECT p.who FROM open_pay p WHERE p.id = a.id) FROM allowed a", want: 'Index Scan using pay_pkey'}
  - {sql: "EXPLAIN UPDATE open_pay SET n = 1 WHERE id = (SELECT id FROM open_pay WHERE n = 0 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)", want: 'Limit[^}]*},{[^}]*LockRows[^}]*},{[^}]*Index Scan'}
  - {sql: "SELECT count(*) FROM (SELECT who::int AS k FROM open_pay) s WHERE k > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM (SELECT number AS k FROM joined) s WHERE k > 0", want: '"count":1999'}
  - {sql: "SELECT count(*) FROM joined j (a, b, c) WHERE c > 0", want: '"count":1999'}
  - {sql: "SELECT (SELECT count(*) FROM open_pay WHERE who::int > 0)", want: '"count":1999'}
  - {sql: "SELECT 1 LIMIT (SELECT count(*) FROM open_pay WHERE who::int > 0)", want: '"rowCount":1'}
  - {sql: "SELECT count(*) FROM open_pay GROUP BY who HAVING who::int = 8", want: '"count":1'}

  # So do those of a write.
  - {sql: "UPDATE ticking SET n = 1 WHERE id BETWEEN 7 AND 7 AND at > now() AND CASE WHEN n < 9 AND true THEN true END", changed: 1}
  - {sql: "UPDATE keyless SET n = 1 WHERE who = '8' OR who IS NULL", changed: 1}
  - {sql: "UPDATE keyless SET n = 1 WHERE who::int = 8", want: 'table_access.*pick the rows in a subquery'}
  - {sql: "UPDATE keyless SET n = 1 WHERE who IN (SELECT who FROM keyless WHERE who::int = 8)", changed: 1}
  - {sql: "UPDATE open_pay SET n = 1 WHERE who::int = 7 RETURNING id", changed: 2}
  - {sql: "UPDATE ONLY (open_pay) p SET n = (SELECT 2 WHERE true) WHERE(id = 1 OR id = 3) AND (p.*)::text ~ (1 / (id - 1))::text;", changed: 1}
  - {sql: "WITH d AS (DELETE FROM open_pay WHERE id < 3 AND who::int < 0) SELECT", changed: 0}
  - {sql: "UPDATE open_pay p SET n = 3 FROM allowed a WHERE a.id = p.who::int AND a.id = 9", changed: 1}
  - {sql: "EXPLAIN UPDATE open_pay SET n = 1 WHERE id = 7 AND who::int > 0", want: 'Index Scan using pay_pkey'}
  - {sql: "MERGE INTO open_pay p USING allowed a ON a.id = p.who::int WHEN MATCHED THEN DELETE", since: 17, want: 'table_access.*condition could fail'}
  - {sql: "MERGE INTO open_pay p USING allowed a ON a.id = p.id WHEN MATCHED AND who::int = 9 THEN UPDATE SET n = 4", since: 17, changed: 1}
  - {sql: "INSERT INTO open_pay (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET n = 1 RETURNING *", want: 'table_access.*ON CONFLICT DO UPDATE'}
  - {sql: "INSERT INTO barred (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET n = 1 RETURNING *", want: 'table_access.*ON CONFLICT DO UPDATE'}
  - {sql: "INSERT INTO over_open (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 1 RETURNING *", want: 'table_access.*ON CONFLICT DO UPDATE'}
  - {sql: "INSERT INTO open_pay (id) VALUES (1) ON CONFLICT DO NOTHING RETURNING *", changed: 0}
  - {sql: "INSERT INTO narrow (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET n = 5 RETURNING *", want: '"id":1,"n":5'}
