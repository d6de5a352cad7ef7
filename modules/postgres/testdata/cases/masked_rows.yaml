schema: |
  CREATE TABLE c (id int PRIMARY KEY, email text, phone text, pay int, name text, n int);
  INSERT INTO c VALUES (1, 'SECRET1@x.com', 'SECRET-1', 1500, 'Secret A', 0), (2, 'SECRET2@x.com', 'SECRET-2', 2500, 'Secret B', 0);
  CREATE TABLE o (id int PRIMARY KEY, email varchar(60), n int); INSERT INTO o VALUES (1, 'SECRET1@x.com', 0);
  CREATE TABLE plain (id int, email text);
  CREATE VIEW contacts AS SELECT id, email, upper(email) AS loud FROM c;
  CREATE VIEW locals AS SELECT id FROM c WHERE email LIKE '%@x.com';
  CREATE VIEW buyers AS SELECT c.id FROM c JOIN o ON o.email = c.email;
  CREATE VIEW pieces AS SELECT id, unnest(string_to_array(email, '@')) AS piece FROM c;
  CREATE VIEW wrapped AS SELECT id FROM (SELECT id, email FROM c) s;
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false}
  column_masks:
    c: {email: consistent-hash, phone: {t: partial, keepEnd: 1}, pay: {t: noise, ratio: 0.1}, name: {t: pseudonymize, kind: email}}
    o: {email: consistent-hash}
cases:
  # The real values would choose other rows.
  - sql: DELETE FROM c WHERE id NOT IN (SELECT id FROM c WHERE email LIKE '%@x.com')
    hold: masked_rows
    want: 'masked column `public.c.email`.*Delete 2 rows.*compares the masked values'
  - {sql: "INSERT INTO c (id, email) SELECT 3, 'a@x.com' WHERE NOT EXISTS (SELECT FROM c WHERE email = 'a@x.com')", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id NOT IN (SELECT id FROM c WHERE email = $1)", params: [a@x.com], hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id IN (SELECT id FROM c WHERE phone = '•••••••1')", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id IN (SELECT id FROM c WHERE pay = 1500)", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id IN (SELECT id FROM c ORDER BY email LIMIT 1)", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id IN (SELECT id FROM (SELECT id, pay FROM c ORDER BY 2 LIMIT 1) s)", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id NOT IN (SELECT min(id) FROM c GROUP BY phone)", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id IN (SELECT n FROM c GROUP BY n HAVING sum(pay) > 1)", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id IN (SELECT DISTINCT ON (phone) id FROM c)", hold: masked_rows}
  - {sql: "DELETE FROM plain WHERE email NOT IN (SELECT email FROM c)", hold: masked_rows}
  - {sql: "DELETE FROM plain p USING c WHERE c.email = p.email", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id IN (SELECT c.id FROM c JOIN plain USING (email))", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id IN (SELECT c.id FROM c JOIN o ON o.email = c.name)", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id IN (SELECT id FROM c WHERE email IN (SELECT email FROM o UNION ALL SELECT 'a@x.com'))", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE id = 1 AND NOT EXISTS (SELECT email FROM c INTERSECT SELECT 'a@x.com')", hold: masked_rows}
  - {sql: "INSERT INTO plain (id) SELECT id FROM (SELECT id, generate_series(1, length(email)) FROM c) s", hold: masked_rows}
  - {sql: "UPDATE o SET n = (SELECT count(*) FROM c WHERE email ~ 'x') WHERE id = 1", hold: masked_rows}
  - {sql: "WITH w AS (SELECT id FROM c WHERE email ~ 'x'), d AS (DELETE FROM o WHERE id NOT IN (TABLE w)) SELECT 1", hold: masked_rows}
  - {sql: "DELETE FROM o WHERE 2 > (SELECT count(*) FROM pieces p WHERE p.id = o.id) RETURNING *", hold: masked_rows}
  - {sql: "WITH RECURSIVE a AS (SELECT id FROM b WHERE email ~ 'x'), b AS (TABLE c) DELETE FROM o WHERE id NOT IN (TABLE a)", hold: masked_rows}
  - {sql: "EXPLAIN ANALYZE DELETE FROM o WHERE id NOT IN (TABLE locals)", hold: masked_rows}
  - {sql: "CREATE TABLE picked AS SELECT id FROM c WHERE email ~ 'x'", hold: masked_rows}
  - {sql: "MERGE INTO o USING c ON c.id = o.id WHEN MATCHED AND c.email !~ 'x' THEN DELETE", since: 15, hold: masked_rows}

  # A keyed mask's own output finds the row that it came from.
  - {sql: "SELECT email FROM c WHERE id = 2", note: false}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT id FROM c WHERE email = '<mask>')", changed: 1}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT id FROM (SELECT * FROM c) s WHERE s.email::text IN ('<mask>', $1))", params: [<mask>], changed: 1}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT id FROM contacts WHERE email = ANY ($1))", params: [[<mask>]], changed: 1}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT id FROM c WHERE email = ANY ($1))", params: [[<mask>, a@x.com]], hold: masked_rows}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT id FROM c WHERE email = ANY ('{<mask>}'))", changed: 1}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT id FROM contacts WHERE loud = '<mask>')", hold: masked_rows}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT id FROM c WHERE email > '<mask>')", hold: masked_rows}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT id FROM c WHERE name = 'user_0123456789abcdef@example.com')", changed: 0}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT c.id FROM c JOIN o USING (email))", changed: 1}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (SELECT id FROM c WHERE email NOT IN (SELECT email FROM o))", changed: 1}
  - {sql: "UPDATE c SET n = 1 WHERE id IN (TABLE buyers)", changed: 1}
  # These choose nothing by a masked value.
  - {sql: "UPDATE o SET n = 1 WHERE EXISTS (SELECT * FROM c WHERE c.id = o.id) RETURNING upper(email)", changed: 1, note: false}
  - {sql: "UPDATE o SET n = 1 WHERE id IN (TABLE wrapped)", changed: 1, note: false}
  - {sql: "WITH u AS (UPDATE c SET n = 2 WHERE id > 0 RETURNING *) SELECT id FROM u WHERE email LIKE '%.com'", changed: 2, note: true}
  - {sql: "EXPLAIN DELETE FROM o WHERE id NOT IN (TABLE locals)", changed: 0}

  # A read says so when it compares masked values.
  - {sql: "SELECT count(*) FROM c WHERE email LIKE '%.com'", want: '"count":0.*"note":"A filter, join, order or grouping.*public.c.email', note: true}
  - {sql: "SELECT count(*) FILTER (WHERE pay > 2000) FROM c", note: true}
  - {sql: "SELECT sum(CASE WHEN starts_with(email, 'a') THEN 1 END) FROM c", note: true}
  - {sql: "SELECT c.id FROM c JOIN plain p ON p.email = c.email", note: true}
  - {sql: "SELECT c.id FROM c NATURAL JOIN plain", note: true}
  - {sql: "SELECT email AS e FROM c ORDER BY e", note: true}
  - {sql: "SELECT id, rank() OVER (ORDER BY pay) FROM c", note: true}
  - {sql: "SELECT split_part(email, '@', 2), count(*) FROM c GROUP BY 1", note: true}
  - {sql: "SELECT pay / 1000 AS k, count(*) FROM c GROUP BY CUBE (k)", note: true}
  - {sql: "SELECT pay, n FROM c GROUP BY GROUPING SETS ((1, 2), ())", note: true}
  - {sql: "WITH RECURSIVE r AS (SELECT id, email FROM c UNION ALL SELECT id + 9, email FROM r WHERE email ~ 'x' AND id < 9) SELECT id FROM r", note: true}
  - {sql: "WITH RECURSIVE r (k, e) AS (SELECT 0, '' UNION ALL SELECT id, email FROM r JOIN c ON id = k + 1 WHERE e !~ 'x') SELECT k FROM r", note: true}
  - {sql: "WITH RECURSIVE r AS (SELECT *, 0 AS depth FROM c WHERE id = 1 UNION ALL SELECT c.*, depth + 1 FROM c JOIN r ON c.id = r.id + 1) TABLE r", note: false}
  - {sql: "SELECT DISTINCT phone FROM c", note: true}
  - {sql: "WITH e AS (SELECT lower(email) AS l FROM c) SELECT 1 FROM e WHERE l ~ 'x'", note: true}
  - {sql: "SELECT id FROM contacts WHERE loud ~ 'X'", note: true}
  - {sql: "SELECT count(*) FROM locals", note: true}
  - {sql: "SELECT * FROM c WHERE id = 1 ORDER BY n", note: false}
  - {sql: "SELECT upper(email), count(phone) FROM c GROUP BY id", note: false}
  - {sql: "SELECT * FROM (SELECT * FROM contacts) s WHERE id = 1", note: false}
  - {sql: "SELECT email FROM c UNION ALL SELECT email FROM o", note: false}
