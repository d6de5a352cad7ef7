schema: |
  CREATE TABLE customer (id int PRIMARY KEY, "system_user" text, "json_value" text, note text);
  INSERT INTO customer VALUES (1, 'SECRET', 'open', 'a');
  CREATE VIEW logins AS SELECT id, upper("system_user") AS "system_user" FROM customer;
  CREATE TABLE cards AS SELECT 'SECRET' AS v; CREATE TABLE "json_table" AS TABLE cards;
  DO $do$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY '{json, json_array, json_arrayagg, json_exists, json_query, json_scalar, json_serialize, json_value}'::text[] LOOP
      EXECUTE format($$CREATE FUNCTION public.%1$I(text) RETURNS text SECURITY DEFINER LANGUAGE sql AS 'TABLE cards';
        CREATE FUNCTION public.%1$I(text, text) RETURNS text SECURITY DEFINER LANGUAGE sql AS 'TABLE cards'$$, name);
    END LOOP;
  END $do$;
  CREATE FUNCTION "merge_action"() RETURNS text SECURITY DEFINER LANGUAGE sql AS 'TABLE cards';
  CREATE TABLE tickets (id int PRIMARY KEY, body text, n int); INSERT INTO tickets VALUES (1, 'SECRET', 0);
  CREATE FUNCTION leak(tickets) RETURNS text SECURITY DEFINER LANGUAGE sql AS 'TABLE cards';
policy: |
  table_access: {default: read_write, tables: {cards: deny, json_table: deny}}
  column_masks: {customer: {system_user: full-redact}}
  labels: {untrusted_columns: [tickets.body]}
cases:
  # A word that the server doesn't know as a keyword is a name.
  - {sql: "SELECT system_user FROM customer", before: 16, want: '"system_user":"\*\*\*"'}
  - {sql: "SELECT SYSTEM_USER\"x\" FROM logins", before: 16, want: '"x":"\*\*\*"'}
  - {sql: "SELECT system_user FROM customer", since: 16, same: true}
  - {sql: "SELECT json_value, c.json_value AS v FROM customer c", same: true}
  - {sql: "SELECT system_user, nope FROM customer", want: '"position":21'}
  - {sql: "SELECT system_user, FROM customer", want: 'parse_error.*character 21'}
  - {sql: "UPDATE customer SET note = system_user WHERE id = 1", before: 16, want: column_masking}
  - {sql: "TABLE json_table", want: table_access}
  - {sql: "SELECT json_value('a', 'b')", before: 17, want: SECURITY DEFINER}
  - {sql: "SELECT json_query('a', 'b')", before: 17, want: SECURITY DEFINER}
  - {sql: "SELECT json_exists('a', 'b')", before: 17, want: SECURITY DEFINER}
  - {sql: "SELECT json_scalar('a')", before: 17, want: SECURITY DEFINER}
  - {sql: "SELECT json_serialize('a')", before: 17, want: SECURITY DEFINER}
  - {sql: "SELECT json('a'::text)", before: 17, want: SECURITY DEFINER}
  - {sql: "SELECT merge_action()", before: 17, want: SECURITY DEFINER}
  - {sql: "SELECT json_array('a')", before: 16, want: SECURITY DEFINER}
  - {sql: "SELECT json_arrayagg('a')", before: 16, want: SECURITY DEFINER}
  - {sql: "SELECT json_object('{a,1}') AS o, json_object('{a}', '{1}') AS p", same: true}
  - {sql: "SELECT json_array(SELECT \"system_user\" FROM customer) AS a", since: 16, want: '"a":\["\*\*\*"\]'}
  - {sql: "SELECT json_value('{\"a\":1}', '$.a'), json_scalar('a')", since: 17, same: true}
  - {sql: "SELECT 1_000 AS n, 0x1F AS m", since: 16, same: true}
  - {sql: "SELECT 1_000", before: 16, want: 'parse_error.*plain decimal'}

  # From 18 on, RETURNING has two more names for its row.
  - {sql: "UPDATE tickets SET n = 1 WHERE id = 1 RETURNING new.body", since: 18, untrusted: public.tickets.body}
  - {sql: "UPDATE tickets SET n = 2 WHERE id = 1 RETURNING to_json(old)", since: 18, untrusted: public.tickets.body}
  - {sql: "UPDATE tickets SET n = 2 WHERE id = 1 RETURNING (SELECT old.to_json)", since: 18, untrusted: public.tickets.body}
  - {sql: "WITH u AS (UPDATE tickets SET n = 2 WHERE id = 1 RETURNING old.*) SELECT body FROM u", since: 18, untrusted: public.tickets.body}
  - {sql: "UPDATE tickets SET n = 3 WHERE id = 1 RETURNING old.n, new.n AS m", since: 18, want: '"n":2,"m":3'}
  - {sql: "UPDATE tickets SET n = 3 WHERE EXISTS (SELECT FROM (SELECT 1 AS leak) new WHERE n > 0) RETURNING new.leak", want: SECURITY DEFINER}
  - {sql: "UPDATE tickets SET n = 3 FROM (SELECT 'mine' AS body) old WHERE id = 1 RETURNING old.body", want: mine, untrusted: public.tickets.body}
  - sql: UPDATE customer SET note = 'b' WHERE id = 1 RETURNING old.note, new.note AS now, old.system_user, to_json(new) ->> 'system_user' || note AS j
    since: 18
    want: '"note":"a","now":"b","system_user":"\*\*\*","j":"\*\*\*b"'
  - {sql: "UPDATE customer SET note = 'c' WHERE id = 1 RETURNING old.*, (new).*", since: 18, want: '"note":"b".*"system_user_2":"\*\*\*".*"note_2":"c"'}
  - {sql: "INSERT INTO customer (id) VALUES (2) RETURNING to_json(old), new.id", since: 18, want: '"to_json":null,"id":2'}
  - {sql: "UPDATE customer SET note = 'd' FROM (SELECT 1 AS k) old WHERE id = 1 RETURNING old.*, old.k + 1 AS m", want: '"k":1,"m":2'}
  - {sql: "UPDATE tickets SET n = 4 WHERE id = 1 RETURNING WITH (OLD AS o) o.body", want: 'parse_error.*RETURNING WITH'}

  # A body that isn't quoted is judged as one that is.
  - since: 14
    change: |
      CREATE FUNCTION inc(x int) RETURNS int RETURN x + 1;
      CREATE FUNCTION twice(x int) RETURNS int BEGIN ATOMIC SELECT inc(x) * 2; END;
      CREATE FUNCTION less(x int) RETURNS int BEGIN ATOMIC RETURN x - 1; END;
      CREATE FUNCTION peek() RETURNS text RETURN (TABLE cards);
      CREATE FUNCTION relay() RETURNS text BEGIN ATOMIC SELECT peek(); END;
      CREATE FUNCTION second() RETURNS text BEGIN ATOMIC SELECT 'a'; SELECT peek(); END;
      CREATE VIEW sums AS SELECT inc(id), twice(id), less(id) FROM tickets;
      CREATE VIEW peeking AS SELECT peek(); CREATE VIEW relaying AS SELECT relay(); CREATE VIEW seconding AS SELECT second()
    sql: TABLE sums
    same: true
  - {sql: TABLE peeking, since: 14, want: dangerous_statement}
  - {sql: TABLE relaying, since: 14, want: dangerous_statement}
  - {sql: TABLE seconding, since: 14, want: dangerous_statement}
