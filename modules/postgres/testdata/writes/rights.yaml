# A role with few rights, and a policy that hides.
schema: |
  CREATE TABLE people (id int PRIMARY KEY, email text, city text); INSERT INTO people VALUES (1, 'SECRET@a', 'Ulm'), (2, 'SECRET@b', 'Rom');
  CREATE TABLE cards (person int REFERENCES people ON DELETE CASCADE, number text, label text); INSERT INTO cards VALUES (1, 'SECRET 4', 'gold');
  CREATE VIEW card_labels AS SELECT person AS owner, label FROM cards;
  CREATE TABLE logins (email text PRIMARY KEY, n int); INSERT INTO logins VALUES ('SECRET@a', 1);
  CREATE TABLE inbox (id serial, text text);
  CREATE TABLE parts (id int PRIMARY KEY, n int) PARTITION BY HASH (id);
  CREATE TABLE parts_0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0); CREATE TABLE parts_1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
  INSERT INTO parts SELECT n, n FROM generate_series(1, 6) n;
  CREATE TABLE own (id int PRIMARY KEY, mine bool); INSERT INTO own VALUES (1, true), (2, false);
  ALTER TABLE own ENABLE ROW LEVEL SECURITY; CREATE POLICY reads ON own FOR SELECT USING (mine);
  CREATE POLICY inserts ON own FOR INSERT WITH CHECK (true); CREATE POLICY updates ON own FOR UPDATE USING (true); CREATE POLICY deletes ON own FOR DELETE USING (true);
  GRANT ALL ON people, cards, card_labels, logins, parts, own, inbox_id_seq TO <role>; GRANT INSERT ON inbox TO <role>
policy: |
  role: <role>
  table_access: {default: read_write, tables: {cards: deny, card_labels: read_write}}
  guardrails: {block_unqualified_dml: false}
  column_masks: {people: {email: full-redact}, logins: {email: consistent-hash}}
cases:
  - sql: DELETE FROM people WHERE id = 1
    shows: ['["1","***","Ulm"] → null', '"table":"public.cards","cause":"cascade"', the policy denies the table]
    hides: [gold, unchecked]
  - {sql: "DELETE FROM people WHERE id = 1", meanwhile: "UPDATE cards SET number = 'SECRET 5'", differs: [a row of public.cards]}
  - {sql: "UPDATE people SET city = 'Pau' WHERE id = 1 RETURNING email", meanwhile: "UPDATE people SET email = 'SECRET@c'", differs: [email differs]}
  - {sql: "UPDATE people SET email = 'new' WHERE id = 1", shows: ['["1","***","Ulm"] → ["1","***","Ulm"] [1]']}
  - {sql: "UPDATE people SET city = 'Pau' WHERE id = 1", later: "UPDATE people SET email = 'SECRET@c'", conflicts: ["(id = 1)"]}
  - {sql: "UPDATE logins SET n = 2 WHERE n = 1", later: "DELETE FROM logins", conflicts: ["public.logins (n = 2)"]}
  - {sql: "UPDATE card_labels SET label = 'tin' WHERE owner = 1", shows: ['["1","gold"] → ["1","tin"]']}
  - sql: INSERT INTO inbox (text) VALUES ('hello')
    shows: [Insert 1 row, '"unchecked":true', "unchecked and can't be undone, as the database role may not read it"]
    leaves: (SELECT count(*) = 1 FROM inbox)
    no_undo: may not read it
  - {before: "REVOKE SELECT ON cards FROM <role>", sql: "DELETE FROM people WHERE id = 1", shows: ['"unchecked":true', '"Ulm"'], no_undo: public.cards}
  - {before: "REVOKE DELETE ON people FROM <role>", sql: "INSERT INTO people (id) VALUES (3)", hides: [unchecked], no_undo: may not delete}
  - {name: rights on a parent alone, sql: "UPDATE parts SET n = 0 WHERE id < 4", shows: ['["2","2"] → ["2","0"]']}
  - {sql: "UPDATE parts SET id = id + 10 WHERE id < 4", shows: [Update 3 rows, '["2","2"] → ["12","2"]']}
  - {sql: "DELETE FROM own WHERE id > 0", shows: [Delete 1 row], hides: [unchecked]}
  - {sql: "INSERT INTO own VALUES (3, false)", shows: ['"unchecked":true'], leaves: "(SELECT count(*) = 3 FROM own)", no_undo: row security}
  - {sql: "UPDATE own SET mine = true", shows: [Update 2 rows, '"unchecked":true'], no_undo: row security}
