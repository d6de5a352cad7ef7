schema: |
  CREATE SCHEMA extensions; CREATE EXTENSION citext SCHEMA extensions;
  ALTER DATABASE <db> SET search_path = public, extensions; SET search_path = public, extensions;
  CREATE TABLE guests (id int PRIMARY KEY, email citext, nick citext, n int, CONSTRAINT one_email UNIQUE (email));
  INSERT INTO guests VALUES (1, 'Secret1@X.com', 'SecretAb'), (2, 'secret2@x.com', 'SECRETAB');
  CREATE TABLE members (id int, email citext); INSERT INTO members VALUES (1, 'SECRET1@x.com');
  CREATE DOMAIN address AS text NOT NULL CHECK (VALUE LIKE '%@%');
  CREATE TABLE orders (id int PRIMARY KEY, guest int, email text, total int, code varchar(8), billing address, tip numeric(4,2));
  INSERT INTO orders VALUES (1, 1, 'Secret1@X.com', 10, 'SECRET', 'SECRET@', 1.5), (2, 1, 'secret1@x.com', 20, 'SECRET', 'SECRET@', 2.5);
  CREATE TABLE items (id int, guest int, sku text); INSERT INTO items VALUES (1, 1, 'a');
  CREATE VIEW known AS SELECT id, email FROM guests WHERE email <> '' AND nick ~ 'b$';
  CREATE VIEW mails AS SELECT id, email FROM orders;
  CREATE VIEW bought AS SELECT g.id, o.id AS o FROM guests g JOIN orders o ON o.email = g.email;
  CREATE VIEW buyers AS SELECT g.email FROM guests g JOIN orders o ON o.email = g.email;
  CREATE VIEW joiners AS SELECT g.email FROM guests g JOIN members m ON m.email = g.email;
  CREATE FUNCTION label(guests) RETURNS text LANGUAGE sql AS $$SELECT $1.id || ':' || length($1.email)$$;
  CREATE TYPE setting AS (name text, doc json); CREATE DOMAIN settings AS setting[];
  CREATE TABLE prefs (id int PRIMARY KEY, email text, one setting, many settings); INSERT INTO prefs VALUES (1, 'SECRET', ('a', '{"b":1}'), ARRAY[('c', '2')::setting]);
  CREATE TABLE sums (id int, n numeric, f float8, r real, z float8);
  INSERT INTO sums VALUES (1, 1999.9999999999999999, 1999.9999999999998, 1999.999, 1.7e308), (2, -0.00000000000000001, '-Infinity', 'NaN', 'Infinity');
  -- As postgis_topology has it.
  CREATE TYPE topo AS (layer int); CREATE FUNCTION topo_point(topo) RETURNS point LANGUAGE sql AS 'SELECT point(1, 1)';
  CREATE CAST (topo AS point) WITH FUNCTION topo_point AS IMPLICIT;
  CREATE FUNCTION int_topo(int) RETURNS topo LANGUAGE sql AS 'SELECT ROW(1)::topo'; CREATE TABLE parcels (id int, n text, shape topo, at point);
  INSERT INTO parcels VALUES (1, 'a');
policy: |
  table_access: {default: read_write}
  functions: {allow: [label]}
  column_masks:
    guests: {email: consistent-hash, nick: {t: partial, keepEnd: 2}}
    members: {email: consistent-hash}
    orders: {email: consistent-hash, code: consistent-hash, billing: full-redact, tip: {t: generalize, granularity: 1}}
    prefs: {email: full-redact}
    sums:
      n: {t: generalize, granularity: 1000}
      f: {t: generalize, granularity: 1000}
      r: {t: generalize, granularity: 1000}
      z: {t: noise, ratio: 10}
cases:
  # citext ignores case beside citext, and keeps it beside text.
  - {sql: "SELECT g.id, o.id AS o FROM guests g JOIN orders o ON o.email = g.email", same: true, want: '"rowCount":1'}
  - {sql: "SELECT o.id FROM guests JOIN orders o USING (email)", same: true}
  - {sql: "SELECT id FROM orders WHERE email IN (SELECT email::text FROM guests)", same: true}
  - {sql: "SELECT count(*) FROM (SELECT email FROM guests EXCEPT SELECT email FROM orders) s", same: true}
  - {sql: "SELECT k.id, m.id AS m FROM known k JOIN mails m USING (email)", same: true, want: '"rowCount":1'}
  - {sql: "TABLE bought", same: true, want: '"rowCount":1'}
  - {sql: "SELECT g.id FROM guests g JOIN members m USING (email)", same: true, want: '"rowCount":1'}
  - {sql: "UPDATE orders SET total = 10 WHERE id IN (SELECT o.id FROM orders o JOIN guests g USING (email))", changed: 1}
  - {sql: "SELECT email FROM guests WHERE id = 1"}
  - {sql: "SELECT o.id FROM guests g JOIN orders o USING (email) WHERE g.email = '<mask>'", want: '{"id":1}'}
  - {sql: "DELETE FROM items WHERE id IN (SELECT o.id FROM guests g JOIN orders o USING (email) WHERE g.email = '<mask>')", hold: masked_rows}
  - {sql: "SELECT count(*) FROM guests g JOIN members m ON m.email::text = g.email::text", same: true, want: '"count":0'}
  - {sql: "SELECT count(*) FROM buyers JOIN mails USING (email)", same: true, want: '"count":1'}
  - {sql: "SELECT count(DISTINCT email) FROM buyers JOIN members USING (email)", same: true, want: '"count":1'}
  - {sql: "SELECT count(DISTINCT email) FROM joiners JOIN orders USING (email)", same: true, want: '"count":1'}
  - {sql: "DELETE FROM items WHERE id IN (SELECT id FROM joiners JOIN orders USING (email))", hold: masked_rows}
  - {sql: "SELECT g.email FROM guests g JOIN orders USING (email)"}
  - {sql: "SELECT id FROM known WHERE email = '<mask>'", want: '"rows":\[{"id":1}\]'}
  - {sql: "SELECT id FROM guests WHERE email = ANY ($1)", params: [[<mask>]], want: '"rows":\[{"id":1}\]'}
  - {sql: "DELETE FROM items WHERE id NOT IN (SELECT id FROM guests WHERE email = $1)", params: [<mask>], changed: 0}
  - {sql: "SELECT count(*), count(DISTINCT nick) AS kinds FROM guests WHERE nick LIKE '%aB'", same: true, want: '"count":2,"kinds":1'}
  - {sql: "SELECT id FROM known ORDER BY id", same: true, want: '"rowCount":2'}
  - {sql: "SELECT label(g), g.label AS again FROM guests g WHERE id = 1", want: '"label":"1:32","again":"1:32"'}

  # A whole row keeps its fields.
  - {sql: "SELECT (array_agg(o ORDER BY id))[1].total FROM orders o", same: true}
  - {sql: "SELECT guest, ((array_agg(o.* ORDER BY id DESC))[1]).total FROM orders o GROUP BY guest", same: true}
  - {sql: "SELECT (SELECT o FROM orders o ORDER BY id LIMIT 1).total", same: true}
  - {sql: "SELECT (lag(o) OVER (ORDER BY id)).total FROM orders o", same: true}
  - {sql: "SELECT (lag(o, 1, o) OVER (ORDER BY id)).total FROM orders o", same: true}
  - {sql: "SELECT cardinality(array_agg(g) || array_agg(DISTINCT g)) FROM guests g", same: true}
  - {sql: "SELECT (COALESCE(a, b)).total FROM orders b LEFT JOIN orders a ON a.id = b.id + 1 ORDER BY b.id", same: true}
  - {sql: "SELECT (SELECT o FROM orders o LIMIT 1).email, (SELECT o FROM orders o ORDER BY id LIMIT 1).tip", want: '"email":"[0-9a-f]{32}","tip":"1.00"'}
  - {sql: "SELECT (SELECT o FROM orders o LIMIT 1).code", want: 'column_masking.*array_agg\(o.code\)'}
  - {sql: "SELECT array_agg(o)::text FROM orders o", want: '[0-9a-f]{32},10,[0-9a-f]{32},\*\*\*'}
  - {sql: "WITH l AS (SELECT (array_agg(g ORDER BY id))[2] AS g FROM guests g) SELECT (g).id FROM l", same: true}
  - {sql: "SELECT (SELECT g FROM guests g ORDER BY id LIMIT 1).*", want: '"id":1,"email":"[0-9a-f]{32}","nick":"•+Ab"'}

  - sql: SELECT x.*, count(*) FROM prefs x GROUP BY x.id
    want: '"email":"\*\*\*","one":{"name":"a","doc":{"b":1}},"many":\[{"name":"c","doc":2}\],"count":1'
  - {sql: "SELECT one, email FROM prefs GROUP BY id", want: '"one":{"name":"a"'}

  - {sql: "SELECT n, f, r FROM sums ORDER BY id", want: '{"n":"1000","f":1000,"r":1000},{"n":"-1000","f":"-Infinity","r":"NaN"}'}
  - {since: 14, change: "UPDATE sums SET n = 'Infinity'", sql: "SELECT n FROM sums", want: '"n":"Infinity"'}
  - {sql: "SELECT count(z) FROM sums", want: '"count":2'}

  # Neither of these reads a masked column.
  - {sql: "INSERT INTO guests (id) VALUES (1) ON CONFLICT ON CONSTRAINT guests_pkey DO UPDATE SET n = 1", changed: 1}
  - {sql: "INSERT INTO guests (id) VALUES (1) ON CONFLICT ON CONSTRAINT one_email DO NOTHING", want: column_masking}
  - change: ALTER TABLE guests DROP CONSTRAINT guests_pkey, ADD CONSTRAINT guests_pkey UNIQUE (email)
    sql: INSERT INTO guests (id) VALUES (1) ON CONFLICT ON CONSTRAINT guests_pkey DO NOTHING
    want: column_masking
  - sql: UPDATE guests g SET n = 2 FROM items i JOIN parcels p ON p.id = i.id WHERE i.guest = g.id RETURNING *
    want: '"id":1,"email":"[0-9a-f]{32}","nick":"•+Ab","n":2,"id_2":1,"guest":1,"sku":"a","id_3":1,"n_2":"a"'
  - sql: UPDATE guests g SET n = 3 FROM items i FULL JOIN orders o USING (guest, id), abs(-4) WHERE o.id = g.id AND g.id = 2 RETURNING *
    want: '"n":3,"guest":1,"id_2":2,"sku":null,"email_2":"[0-9a-f]{32}","total":20,.*"abs":4}'

  # A cast counts only if the statement has a value that it takes.
  - {sql: "UPDATE parcels SET n = 'b' WHERE id = 1", changed: 1}
  - {sql: "UPDATE parcels SET shape = NULL WHERE shape IS NULL RETURNING *", changed: 1}
  - {sql: "INSERT INTO parcels VALUES (2, 'c')", changed: 1}
  - {sql: "WITH p AS (TABLE parcels) SELECT n FROM (SELECT p.* FROM p) s JOIN items USING (id) WHERE EXISTS (TABLE parcels)", same: true}
  - {sql: "SELECT FROM parcels JOIN (SELECT at AS shape FROM parcels) s USING (shape)", want: 'dangerous_statement.*topo_point'}
  - {sql: "SELECT s.shape <-> at FROM (TABLE parcels) s", want: 'dangerous_statement.*topo_point'}
  - {sql: "SELECT c <-> d FROM (TABLE parcels) s (a, b, c, d)", want: 'dangerous_statement.*topo_point'}
  - {sql: "SELECT FROM (TABLE parcels UNION ALL SELECT id, n, at, at FROM parcels) s", want: 'dangerous_statement.*topo_point'}
  - {sql: "UPDATE parcels SET at = shape WHERE id = 1", want: 'dangerous_statement.*topo_point'}
  - {sql: "INSERT INTO parcels (at) SELECT shape FROM parcels", want: 'dangerous_statement.*topo_point'}
  - change: CREATE CAST (int AS topo) WITH FUNCTION int_topo AS ASSIGNMENT
    sql: UPDATE parcels SET shape = 1 WHERE id = 1
    want: dangerous_statement.*(int_topo|topo_point)
  - {sql: "INSERT INTO parcels VALUES (1, 'a') ON CONFLICT (id) DO UPDATE SET shape = 1", want: 'dangerous_statement.*(int_topo|topo_point)'}
  - {sql: "DELETE FROM parcels WHERE id = 2", changed: 1}
