# The mask token. See tokenSuite for the keys.
schema: |
  CREATE EXTENSION citext;
  CREATE TABLE customers (id int PRIMARY KEY, email varchar(60) UNIQUE, city text, note text, extra json);
  INSERT INTO customers VALUES (1, 'ann.secret@example.com', 'Oslo'), (2, 'bob.secret@example.com', 'Oslo'), (3, 'cy.secret@example.com', 'Rome'), (4, NULL, 'Rome');
  INSERT INTO customers SELECT n, n || '@example.com' FROM generate_series(100, 5000) n;
  CREATE TABLE leads (id int PRIMARY KEY, contact text, note text, domain text GENERATED ALWAYS AS (upper(contact)) STORED);
  INSERT INTO leads VALUES (1, 'ann.secret@example.com'), (2, 'cy.secret@example.com'), (3, repeat('long secret é', 100)), (4, '');
  CREATE TABLE orders (id int PRIMARY KEY, customer_id int, email text, note text);
  INSERT INTO orders VALUES (1, 1, 'ann.secret@example.com'), (2, 1, 'ann.secret@example.com'), (3, 2, 'bob.secret@example.com');
  CREATE TABLE people (id int PRIMARY KEY, login citext, badge uuid UNIQUE, born date, code char(30), "Phone No." bigint);
  INSERT INTO people VALUES (1, 'Ann.Secret', '5ec2e700-0000-4000-8000-000000000001', '1990-01-02', 'secret-1', 4711),
    (2, 'ann.secret', '5ec2e700-0000-4000-8000-000000000002', '1991-01-02', 'secret-2', 4712);
  CREATE TABLE members (id int PRIMARY KEY, store int, email text UNIQUE, note text);
  INSERT INTO members VALUES (1, 1, 'ann.secret@example.com'), (2, 2, 'bob.secret@example.com');
  INSERT INTO members SELECT n, 1, n || '.secret' FROM generate_series(100, 5000) n;
  CREATE TABLE events (kind int, email text) PARTITION BY LIST (kind);
  CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
  CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
  CREATE TABLE prices (id int PRIMARY KEY, amount numeric(10, 2));
  INSERT INTO prices VALUES (1, 12.5);
  CREATE TABLE plain (id int PRIMARY KEY, email text);
  CREATE TABLE guarded (id int PRIMARY KEY, email text);
  CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'no %', NEW.email; END$$;
  CREATE TRIGGER complain BEFORE INSERT ON guarded FOR EACH ROW EXECUTE FUNCTION complain();
  CREATE VIEW mailing AS SELECT id, email AS address, length(email) AS size FROM customers WHERE city IS DISTINCT FROM 'Paris';
  CREATE VIEW mailing_again AS SELECT m.*, 1 AS one FROM mailing m;
  CREATE VIEW first_two AS SELECT id, email FROM customers ORDER BY id LIMIT 2;
  CREATE VIEW everyone AS SELECT email FROM customers WHERE id < 3 UNION SELECT contact FROM leads WHERE id < 3;
  CREATE VIEW twice AS SELECT id, email, email AS again FROM customers;
  CREATE VIEW badges AS SELECT id, badge::text FROM people;
  CREATE VIEW again AS SELECT id, email FROM customers;
  CREATE VIEW logins AS SELECT id, login::text FROM people;
  CREATE TABLE paths (id int[] PRIMARY KEY, email text);
  INSERT INTO paths VALUES ('{1}', 'ann.secret@example.com');
  CREATE VIEW plain_view AS SELECT id, email FROM plain;
  CREATE VIEW order_view AS SELECT id, email, note FROM orders;
  ANALYZE;
policy: |
  table_access: {default: read_write}
  column_masks:
    customers: {email: token}
    leads: {contact: token}
    orders: {email: consistent-hash}
    people: {login: token, badge: token, born: token, code: token, Phone No.: token}
    members: {email: token}
    events_1: {email: token}
    prices: {amount: token}
    again: {email: token}
    paths: {email: token}
    guarded: {email: token}
    plain_view: {email: token}
    order_view: {email: token}
  row_filters:
    members: "store = attribute('store')::int"
tokens:
  EMAIL_1: ann.secret@example.com
  EMAIL_2: bob.secret@example.com
  EMAIL_3: cy.secret@example.com
  EMAIL_4: "new \"secret\", o'd\\@example.com"
  EMAIL_5: a.secret.address.of.over.thirty.two.characters@example.com
  NAME_1: Dee Secret
  LOGIN_1: Ann.Secret
  LOGIN_2: ann.secret
  BADGE_1: 5ec2e700-0000-4000-8000-000000000001
  BORN_1: "1990-01-02"
  CODE_1: secret-1
  PHONE_1: "4711"
cases:
  # A bare result column becomes a token.
  - {sql: "SELECT email FROM customers WHERE id = 1", rows: '[{"email":"EMAIL_1"}]', want: '"type":"character varying"'}
  - {sql: "SELECT email FROM customers WHERE id = 2", rows: '[{"email":"EMAIL_2"}]'}
  - {sql: "SELECT * FROM customers WHERE id IN (1, 4) ORDER BY id", rows: '[{"id":1,"email":"EMAIL_1","city":"Oslo","note":null,"extra":null},{"id":4,"email":null,"city":"Rome","note":null,"extra":null}]'}
  - {sql: "SELECT c.email AS e, public.leads.contact FROM customers c, leads WHERE c.id = 100 AND leads.id = 3", rows: '[{"e":"email:15","contact":"contact:1400"}]'}
  - {sql: "SELECT contact FROM leads WHERE id = 4", rows: '[{"contact":"contact:0"}]'}
  - {sql: "SELECT * FROM people WHERE id = 1", rows: '[{"id":1,"login":"LOGIN_1","badge":"BADGE_1","born":"BORN_1","code":"CODE_1","Phone No.":"PHONE_1"}]'}
  - {sql: 'SELECT "Phone No." FROM people WHERE id = 2', rows: '[{"Phone No.":"phone_no:4"}]'}
  - {sql: "SELECT DISTINCT c.email FROM customers c JOIN orders o ON o.email = c.email WHERE o.id < 3", rows: '[{"email":"EMAIL_1"}]', want: saw the masked}
  - {sql: "SELECT c.email, count(*) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY c.id ORDER BY 2", rows: '[{"email":"EMAIL_2","count":1},{"email":"EMAIL_1","count":2}]'}
  - {sql: "SELECT email, grouping(email) FROM customers WHERE id = 1 GROUP BY ROLLUP (email) ORDER BY 2", rows: '[{"email":"EMAIL_1","grouping":0},{"email":null,"grouping":1}]', want: saw the masked}
  - {sql: "WITH t AS (SELECT email AS e FROM customers WHERE id = 1) SELECT x FROM (SELECT * FROM t) s (x)", rows: '[{"x":"EMAIL_1"}]'}
  - {sql: "SELECT email FROM customers WHERE id = 1 UNION SELECT contact FROM leads WHERE id = 1", rows: '[{"email":"EMAIL_1"}]', want: saw the masked}
  - {sql: "SELECT email FROM customers JOIN members USING (email)", rows: '[{"email":"EMAIL_1"}]', want: saw the masked}
  - {sql: "SELECT email FROM customers WHERE id = 1 LIMIT $1", params: [1], rows: '[{"email":"EMAIL_1"}]'}
  - {sql: "SELECT * FROM mailing_again WHERE id = 1", rows: '[{"id":1,"address":"EMAIL_1","size":32,"one":1}]'}
  - {sql: "SELECT email FROM everyone WHERE email = 'EMAIL_3'", rows: '[{"email":"EMAIL_3"}]', want: rowCount}
  - {sql: "SELECT login FROM people GROUP BY login", rows: '[{"login":"LOGIN_2"}]', want: saw the masked}
  - {sql: "UPDATE customers SET note = 'x' WHERE id = 1 RETURNING email, email::text AS hash, length(email)", rows: '[{"email":"EMAIL_1","hash":#,"length":32}]'}
  - {sql: "WITH u AS (UPDATE customers SET note = NULL WHERE id < 3 RETURNING *) SELECT email FROM u WHERE email = $1", params: [EMAIL_2], rows: '[{"email":"EMAIL_2"}]'}
  - {sql: "UPDATE members SET note = 'x' WHERE id = 1 RETURNING *", rows: '[{"id":1,"store":1,"email":"EMAIL_1","note":"x"}]'}

  - {sql: "SELECT email FROM customers WHERE id = 1 UNION ALL SELECT 'TOTAL' UNION ALL SELECT NULL", rows: '[{"email":"EMAIL_1"},{"email":"TOTAL"},{"email":null}]'}
  - {sql: "WITH c AS (SELECT * FROM customers) SELECT email FROM c WHERE email IN (SELECT email FROM c WHERE id = 2 GROUP BY 1)", rows: '[{"email":"EMAIL_2"}]', want: saw the masked}
  - {sql: "SELECT (SELECT email FROM customers c WHERE c.id = o.customer_id) FROM orders o WHERE id = 3", rows: '[{"email":"EMAIL_2"}]'}
  - {sql: "SELECT e, length(e) FROM (SELECT (SELECT email FROM customers WHERE id = 1) AS e) s", rows: '[{"e":"EMAIL_1","length":32}]'}
  - {sql: "WITH RECURSIVE n AS (SELECT 1 AS i UNION SELECT 2 FROM n), c AS (SELECT email FROM customers WHERE id = 1) SELECT * FROM c", rows: '[{"email":"EMAIL_1"}]'}
  - {since: 18, sql: "UPDATE members SET note = 'x' WHERE id = 1 RETURNING old.*", rows: '[{"id":1,"store":1,"email":"EMAIL_1","note":"x"}]'}

  # Any other use sees the hash.
  - {sql: "SELECT email, email::text, length(email), lower(email), (SELECT email FROM orders WHERE id = 1) = email AS same FROM customers WHERE id = 1",
     rows: '[{"email":"EMAIL_1","email_2":#,"length":32,"lower":#,"same":true}]', want: saw the masked}
  - {sql: "SELECT email, to_json(c) -> 'email' AS inside FROM customers c WHERE id = 1", rows: '[{"email":#,"inside":#}]', want: hashes in place of tokens}
  - {sql: "SELECT email FROM customers WHERE id = 1 UNION SELECT email FROM orders WHERE id = 1", rows: '[{"email":#}]', want: hashes in place}
  - {sql: "SELECT email, length(email) FROM (SELECT email FROM customers WHERE id = 1 UNION ALL SELECT repeat('x', 40)) s LIMIT 1", rows: '[{"email":#,"length":32}]', want: hashes in place}
  - {sql: "SELECT email, xmlforest(email) IS NULL AS n FROM customers WHERE id = 1", rows: '[{"email":#,"n":false}]', want: hashes in place}
  - {sql: "SELECT contact FROM leads WHERE id = 1 GROUP BY contact::text", rows: '[{"contact":#}]', want: hashes in place}
  - {sql: "SELECT length(email) FROM (SELECT (SELECT email FROM customers WHERE id = 1)) s", rows: '[{"length":32}]'}
  - {sql: "SELECT max(email) FROM customers", rows: '[{"max":#}]', want: saw the masked}
  - {sql: "SELECT email FROM customers WHERE email LIKE '%.com'", rows: '[]', want: saw the masked}
  - {sql: "SELECT email, length(again) FROM twice WHERE id = 1", rows: '[{"email":#,"length":32}]'}
  - {sql: "SELECT email, email::bool FROM customers WHERE id = 1", want: 'invalid input syntax for type boolean: \\"[0-9a-f]{32}\\"'}

  # = and IN compare the real column.
  - {sql: "SELECT id FROM customers WHERE email = $1", params: [EMAIL_2], rows: '[{"id":2}]'}
  - {sql: "SELECT id FROM customers WHERE 'EMAIL_2'::text = email", rows: '[{"id":2}]'}
  - {sql: "SELECT id FROM customers WHERE email IN ($1, 'EMAIL_3', NULL) ORDER BY id", params: [EMAIL_1], rows: '[{"id":1},{"id":3}]'}
  - {sql: "SELECT id FROM customers WHERE email = ANY($1) ORDER BY id", params: [[EMAIL_1, EMAIL_2, EMAIL_4]], rows: '[{"id":1},{"id":2}]'}
  - {sql: "SELECT id FROM customers WHERE email = ANY($1::text[])", params: [[]], rows: '[]'}
  - {sql: "SELECT id FROM customers WHERE email = ANY('{EMAIL_3}') OR email = ANY(ARRAY[U&'EMAIL!005F1' UESCAPE '!']) ORDER BY id", rows: '[{"id":1},{"id":3}]'}
  - {sql: "SELECT id FROM customers WHERE id < 5 AND email <> 'EMAIL_1' AND email NOT IN ('EMAIL_2')", rows: '[{"id":3}]'}
  - {sql: "SELECT id FROM customers WHERE $1::text IS NULL OR email = $1", params: [EMAIL_3], rows: '[{"id":3}]'}
  - {sql: "SELECT id, $1::text AS echo FROM customers WHERE email = $1", params: [EMAIL_3], rows: '[{"id":3,"echo":"EMAIL_3"}]', want: was taken as text}
  - {sql: "SELECT id FROM customers WHERE email = ANY($1)", params: [[EMAIL_2, null, 00112233445566778899aabbccddeeff]], rows: '[{"id":2}]'}
  - {sql: "SELECT id FROM customers WHERE email <> ALL($1)", params: [[EMAIL_2, null]], rows: '[]'}
  - {sql: "SELECT id FROM customers WHERE email = $1::character varying(5) AND email = ANY(ARRAY[CAST($1 AS name)]::varchar(3)[])", params: [EMAIL_2], rows: '[{"id":2}]'}
  - {sql: "SELECT id FROM people WHERE badge = $1::uuid AND badge = ANY($2::uuid[]) AND login = 'LOGIN_2'::citext AND born = 'BORN_1'::timestamp with time zone", params: [BADGE_1, [BADGE_1]], rows: '[{"id":1}]'}
  - {sql: "SELECT * FROM (SELECT id, email FROM customers UNION ALL SELECT -id, contact FROM leads) x WHERE email = 'EMAIL_3' ORDER BY id", rows: '[{"id":-2,"email":"EMAIL_3"},{"id":3,"email":"EMAIL_3"}]'}
  - {sql: "SELECT c.id FROM customers c FULL JOIN members m USING (email) WHERE email = 'EMAIL_3'", rows: '[{"id":3}]', want: rowCount}
  - {sql: "SELECT n FROM (SELECT email, row_number() OVER (ORDER BY id) AS n FROM customers) s WHERE email = 'EMAIL_3'", rows: '[{"n":3}]'}
  - {sql: "WITH c AS (SELECT * FROM customers) SELECT id, (SELECT count(*) > 1 FROM c) AS many FROM c WHERE email = 'EMAIL_3'", rows: '[{"id":3,"many":true}]'}
  - {sql: "SELECT * FROM again WHERE email = 'EMAIL_2'", rows: '[{"id":2,"email":"EMAIL_2"}]'}
  - {sql: "SELECT email FROM order_view WHERE id = 1 AND email <> 'EMAIL_1'", rows: '[{"email":#}]', want: saw the masked}
  - {sql: "SELECT id FROM paths WHERE email IN ('EMAIL_1', 'EMAIL_2')", rows: '[{"id":[1]}]'}
  - {sql: "SELECT id FROM customers WHERE id = 1 AND EXISTS (SELECT FROM unnest('{x}'::text[]) email WHERE email = 'x')", rows: '[{"id":1}]', want: rowCount}
  - {sql: "SELECT id FROM customers WHERE id = 1 AND EXISTS (SELECT FROM (SELECT email AS e FROM lower('x') email) s WHERE e = 'x')", rows: '[{"id":1}]', want: rowCount}
  - {sql: "SELECT id FROM people WHERE \"Phone No.\"::text IN ('04711', 'abc', '4712')", rows: '[{"id":2}]'}
  - {sql: "SELECT id FROM people WHERE login::text = 'LOGIN_1'", want: saw the masked}
  - {sql: "SELECT id FROM logins WHERE login = 'LOGIN_1'", want: saw the masked}
  - {sql: "SELECT id FROM customers WHERE email = ANY($1) OR cardinality($1) = 0 OR note = ANY($1)", params: [[EMAIL_2]], rows: '[{"id":2}]', want: rowCount}
  - {sql: "SELECT id FROM people WHERE ($1::uuid IS NULL OR badge = $1::uuid) AND ($2::uuid IS NULL OR badge = $2::uuid) AND badge <> ALL($3::uuid[])", params: [BADGE_1, null, []], rows: '[{"id":1}]'}
  - {sql: "UPDATE customers SET city = city WHERE public.customers.email = 'EMAIL_3' RETURNING id", rows: '[{"id":3}]'}
  - {sql: "SELECT current_user IS NULL AS n, e FROM (SELECT 'x'::name AS e UNION ALL SELECT email FROM customers WHERE id = 1) s", rows: '[{"n":false,"e":"x"},{"n":false,"e":#}]', want: hashes in place}
  - {sql: "EXPLAIN (ANALYZE) SELECT 1 FROM customers WHERE email IN ('EMAIL_1', 'guess')", want: '"rows":\[\{"QUERY PLAN":"Seq Scan on customers'}
  # Equal numbers can be spelled in two ways.
  - {sql: "SELECT id FROM prices WHERE amount = '12.5'", rows: '[]', want: saw the masked}
  - {sql: "DELETE FROM orders WHERE id NOT IN (SELECT id FROM prices WHERE amount = '12.5')", hold: masked_rows, want: Delete 3 rows}
  - {sql: "UPDATE prices SET id = 1 WHERE amount = '12.5' RETURNING id", rows: '[{"id":1}]'}
  # The rows of an index come in the order of their keys, not of the real values.
  - {sql: "SELECT id FROM customers WHERE email IN ('EMAIL_1', '100@example.com', '1000@example.com')", rows: '[{"id":1},{"id":100},{"id":1000}]'}
  - {sql: "SELECT id FROM customers WHERE email = 'EMAIL_1' OR email = '100@example.com'", rows: '[{"id":100},{"id":1}]'}
  - {sql: "UPDATE customers SET city = city WHERE email = ANY($1) RETURNING id", params: [[EMAIL_1, 1000@example.com]], rows: '[{"id":1},{"id":1000}]'}
  - {sql: "EXPLAIN WITH c AS (SELECT * FROM customers) SELECT * FROM (SELECT * FROM c) s WHERE email = 'EMAIL_1'", want: customers_email_key}
  - {sql: "SELECT o.id, c.id AS c FROM orders o LEFT JOIN customers c ON c.id = o.customer_id AND c.email = 'EMAIL_2' ORDER BY 1", rows: '[{"id":1,"c":null},{"id":2,"c":null},{"id":3,"c":2}]'}
  - {sql: "SELECT c.id, o.id AS o FROM customers c LEFT JOIN orders o ON c.id = o.customer_id AND c.email = 'EMAIL_2' WHERE c.id < 3 ORDER BY 1", rows: '[{"id":1,"o":null},{"id":2,"o":3}]'}
  - {sql: "SELECT id FROM first_two WHERE email IN ('EMAIL_2', 'EMAIL_3')", rows: '[{"id":2}]'}
  - {sql: "SELECT email = 'EMAIL_1' AS ann, count(*) FROM customers WHERE id < 4 GROUP BY email = 'EMAIL_1' ORDER BY 1", rows: '[{"ann":false,"count":2},{"ann":true,"count":1}]', want: rowCount}
  - {sql: "SELECT id FROM people WHERE login = 'LOGIN_1' ORDER BY id", rows: '[{"id":1},{"id":2}]'}
  - {sql: "SELECT id FROM people WHERE badge = $1 AND born = ANY($2) AND code IN ('CODE_1') AND \"Phone No.\" = 'PHONE_1'", params: [BADGE_1, [BORN_1]], rows: '[{"id":1}]'}
  - {sql: "SELECT id FROM badges WHERE badge = 'BADGE_1'", rows: '[{"id":1}]'}
  - {sql: "SELECT id FROM members WHERE email IN ('EMAIL_1', 'EMAIL_2')", rows: '[{"id":1}]'}
  - {sql: "SELECT id FROM people WHERE born = '1991-1-2'", rows: '[{"id":2}]'}
  - {sql: "EXPLAIN (VERBOSE) SELECT * FROM customers WHERE email = $1", params: [EMAIL_1], want: Index Scan using customers_email_key}
  - {sql: "EXPLAIN (ANALYZE, VERBOSE, SETTINGS) SELECT 1 FROM customers WHERE email = ANY($1)", params: [[EMAIL_1]], want: customers_email_key}
  - {sql: "EXPLAIN SELECT 1 FROM orders o JOIN customers c ON c.email IN ('EMAIL_1', 'EMAIL_2') AND c.id > o.id", want: customers_email_key}
  - {sql: "EXPLAIN (VERBOSE) SELECT * FROM mailing_again WHERE address = 'EMAIL_1'", want: customers_email_key}
  - {sql: "EXPLAIN (VERBOSE) SELECT * FROM members WHERE email = 'EMAIL_1'", want: members_email_key}
  - {sql: "EXPLAIN (VERBOSE) UPDATE members SET email = 'EMAIL_4' WHERE email = $1", params: [EMAIL_1], want: members_email_key}

  # Nowhere else is a token restored.
  - {sql: "SELECT $1::text AS t, 'EMAIL_2' AS u", params: [EMAIL_1], rows: '[{"t":"EMAIL_1","u":"EMAIL_2"}]', want: was taken as text}
  - {sql: "SELECT id FROM orders WHERE email = 'EMAIL_1'", rows: '[]', want: EMAIL_1 was taken as text}
  - {sql: "SELECT id FROM customers WHERE email >= 'EMAIL_1' AND false", rows: '[]', want: was taken as text}
  - {sql: "SELECT $1::int", params: [EMAIL_1], want: 'integer: \\"EMAIL_1'}
  - {sql: "SELECT 'ENDED_1' AS a, 'OTHER_1' AS b", rows: '[{"a":"ENDED_1","b":"OTHER_1"}]'}
  - {sql: "SELECT id FROM customers WHERE email = 'ENDED_1'", want: has ended}
  - {sql: "SELECT id FROM customers WHERE email = 'x EMAIL_1'", want: inside a longer text}
  - {sql: "SELECT id FROM people WHERE badge = 'EMAIL_1'", want: '22P02.*is withheld'}
  - {sql: "SELECT id FROM people WHERE born = ANY($1)", params: [[EMAIL_1]], want: is withheld}
  - {sql: "SELECT nope FROM customers WHERE email = 'EMAIL_1'", want: 'does not exist.*"position":8'}
  - {sql: "SELECT current_setting('gatehouse.value_1') FROM customers WHERE email = 'EMAIL_1'", want: denied}
  - {sql: "UPDATE orders SET note = $1 WHERE id = 1 RETURNING note", params: [EMAIL_1], want: would only be text}
  - {sql: "UPDATE orders SET email = 'EMAIL_1' WHERE id = 3", want: would only be text}
  - {sql: "UPDATE customers SET extra = $1 WHERE id = 1", params: [{to: [Mail EMAIL_1]}], want: would only be text}
  - {sql: "UPDATE leads SET contact = 'EMAIL_1'::varchar(1)::text WHERE id = 1", want: would only be text}
  - {sql: "UPDATE customers SET note = $1 WHERE email = $1", params: [EMAIL_1], want: would only be text}
  - {sql: "UPDATE customers SET note = (SELECT max(g) FROM unnest('{a}'::text[]) g, lower(g) email WHERE email = 'EMAIL_1') WHERE id = 1", want: only RETURNING may}
  - {sql: "UPDATE customers SET note = 'x' WHERE EXISTS (SELECT FROM lower('a') email WHERE email = 'EMAIL_1')", want: only RETURNING may}
  - {sql: "UPDATE leads SET contact = left('EMAIL_1', 1) WHERE id = 1", want: would only be text}
  - {sql: "INSERT INTO leads VALUES (8, 'EMAIL_1'), (9, 'm') ORDER BY 2 LIMIT 1", want: would only be text}
  - {sql: "INSERT INTO leads SELECT 8, 'EMAIL_1' INTERSECT SELECT 8, 'm'", want: would only be text}
  - {sql: "INSERT INTO leads (id, contact, note) SELECT s.*, 'EMAIL_1' FROM (SELECT 8, 'x') s", want: would only be text}
  - {sql: "INSERT INTO events VALUES (2, 'EMAIL_1')", want: would only be text}
  - {sql: "INSERT INTO plain_view VALUES (1, 'EMAIL_1')", want: would only be text}
  - {sql: "UPDATE order_view SET note = 'x' WHERE email = 'EMAIL_1'", want: only RETURNING may}
  - {sql: "INSERT INTO leads VALUES (1, 'EMAIL_2') ON CONFLICT (id) DO UPDATE SET note = excluded.contact RETURNING note", want: '`excluded` would then show'}
  - {sql: "INSERT INTO leads VALUES (1, 'EMAIL_2') ON CONFLICT (id) DO UPDATE SET note = excluded.domain RETURNING note", want: '`excluded` would then show'}
  - {sql: "INSERT INTO leads VALUES (1, 'EMAIL_2') ON CONFLICT (id) DO UPDATE SET note = excluded::text RETURNING note", want: '`excluded` would then show'}
  - {sql: "INSERT INTO leads VALUES (1, 'EMAIL_2') ON CONFLICT (id) DO UPDATE SET note = 'x' WHERE (SELECT excluded.contact > 'b')", want: '`excluded` would then show'}
  - {sql: "INSERT INTO guarded VALUES (1, 'EMAIL_1')", want: 'P0001.*is withheld'}
  - {sql: "UPDATE people SET badge = 'EMAIL_1' WHERE id = 1", want: '22P02.*is withheld'}
  - {sql: "UPDATE customers SET email = 'EMAIL_1' WHERE id = 2", want: 'violates unique constraint'}
  - {sql: "UPDATE leads SET contact = 'NAME_1' WHERE id = 1", want: can be looked up}
  - {sql: "UPDATE customers SET note = email WHERE email = 'EMAIL_1'", want: only RETURNING may}
  - {sql: "UPDATE customers SET note = 'x' WHERE email > 'a'", want: only RETURNING may}

  # A write goes by a token, and stores one.
  - {sql: "UPDATE customers SET note = 'found' WHERE email = $1 RETURNING id, email = $1 AS same", params: [EMAIL_2], rows: '[{"id":2,"same":true}]'}
  - {sql: "UPDATE members SET note = 'both' WHERE email = ANY($1) RETURNING id", params: [[EMAIL_1, EMAIL_2]], rows: '[{"id":1}]'}
  - {sql: "DELETE FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE email = 'EMAIL_2') RETURNING id", rows: '[{"id":3}]'}
  - {sql: "DELETE FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE email = 'EMAIL_1' AND email > '')", hold: masked_rows, want: Delete 2 rows}
  - {sql: "INSERT INTO leads (contact, id) VALUES ($1, 10), ('EMAIL_2', 11), ('PLAIN_1', 12) RETURNING contact", params: [EMAIL_4],
     rows: '[{"contact":"EMAIL_4"},{"contact":"EMAIL_2"},{"contact":"contact:7"}]', holds: "contact = 'new \"secret\", o''d\\@example.com' FROM leads WHERE id = 10"}
  - {sql: "UPDATE leads SET (note, contact) = ('x', $1::varchar(1)) WHERE id = 12 RETURNING contact", params: [EMAIL_5], rows: '[{"contact":"EMAIL_5"}]'}
  - {sql: "UPDATE leads SET note = 'y' WHERE contact = $1 RETURNING id, contact", params: [EMAIL_5], rows: '[{"id":12,"contact":"EMAIL_5"}]'}
  - {sql: "DELETE FROM leads WHERE id = 12 AND NOT (contact = $1) RETURNING contact", params: [EMAIL_5], rows: '[]'}
  - {sql: "UPDATE people SET id = id WHERE badge = $1::uuid RETURNING badge", params: [BADGE_1], rows: '[{"badge":"BADGE_1"}]'}
  - {sql: "INSERT INTO leads SELECT 12, $1::text ON CONFLICT (id) DO UPDATE SET contact = excluded.contact, note = excluded.note", params: [EMAIL_1],
     holds: "contact = 'ann.secret@example.com' FROM leads WHERE id = 12"}
  - {sql: "UPDATE people SET login = 'LOGIN_1', born = $1::date, code = 'CODE_1', \"Phone No.\" = $2 WHERE id = 2", params: [BORN_1, PHONE_1],
     holds: "count(*) = 2 FROM people WHERE login::text = 'Ann.Secret' AND born = '1990-01-02' AND code = 'secret-1' AND \"Phone No.\" = 4711"}
  - {sql: "INSERT INTO events_1 VALUES (1, 'EMAIL_1')", holds: "email = 'ann.secret@example.com' FROM events"}
  - {since: 15, sql: "MERGE INTO leads l USING (SELECT 20 AS id) s ON l.contact = 'EMAIL_4' WHEN MATCHED THEN UPDATE SET contact = 'EMAIL_1' WHEN NOT MATCHED THEN INSERT VALUES (s.id, 'EMAIL_2')",
     holds: "contact = 'ann.secret@example.com' FROM leads WHERE id = 10"}
