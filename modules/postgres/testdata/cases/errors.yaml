schema: |
  CREATE TABLE owners (id int PRIMARY KEY, note text); INSERT INTO owners VALUES (1, 'plain text'), (2, 'more');
  CREATE TABLE cards (id int PRIMARY KEY, no text, active bool, owner int REFERENCES owners ON DELETE SET NULL, label text UNIQUE);
  INSERT INTO cards VALUES (1, 'SECRET-1', false, 1, 'a'), (2, 'SECRET-2', false, 1, 'b');
  CREATE UNIQUE INDEX ON cards ((no::bigint)) WHERE active OR owner IS NULL;
  CREATE VIEW switches AS SELECT id, active FROM cards;
  CREATE TABLE pins (id int, pin text, used bool, n int GENERATED ALWAYS AS (CASE WHEN used THEN pin::int END) STORED);
  INSERT INTO pins VALUES (1, 'SECRET', false);
  CREATE TABLE tickets (id int, body text, done bool CHECK (NOT done OR body::date > '2000-01-01')); INSERT INTO tickets VALUES (1, 'SECRET', false);
  CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE unique_violation USING MESSAGE = OLD::text, CONSTRAINT = OLD::text; END$$;
  CREATE TRIGGER refuse BEFORE DELETE ON pins FOR EACH ROW EXECUTE FUNCTION refuse();
  CREATE CONSTRAINT TRIGGER late AFTER DELETE ON tickets INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse();
  CREATE TRIGGER refuse BEFORE UPDATE OF id ON owners FOR EACH ROW EXECUTE FUNCTION refuse();
  CREATE TABLE relays AS SELECT 1 AS id; CREATE RULE relay AS ON DELETE TO relays DO ALSO UPDATE cards SET active = true WHERE id = old.id;
  CREATE TABLE notes AS SELECT 'a secret! (' AS note, 'secret_type' AS word;
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false}
  column_masks: {cards: {no: full-redact}, pins: {pin: full-redact}}
  labels: {untrusted_columns: [tickets.body, notes.note, notes.word]}
cases:
  # A write's error can quote what the statement never names.
  - {sql: "UPDATE cards SET active = true WHERE id = 1", want: '22P02.*invalid input syntax.*withheld'}
  - {sql: "UPDATE switches SET active = true WHERE id = 1", want: '22P02.*withheld'}
  - {sql: "WITH u AS (UPDATE cards SET active = true WHERE id = 1) SELECT", want: '22P02.*withheld'}
  - {sql: "INSERT INTO cards (id, owner) VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET active = true", want: '22P02.*withheld'}
  - {sql: "ALTER TABLE cards ALTER owner TYPE int USING NULL", want: '22P02.*withheld'}
  - {sql: "DELETE FROM owners WHERE id = 1", want: '22P02.*withheld'}
  - {sql: "DELETE FROM relays WHERE id = 1", want: '22P02.*withheld'}
  - {sql: "UPDATE pins SET used = true WHERE id = 1", want: '22P02.*withheld'}
  - {sql: "DELETE FROM pins WHERE id = 1", want: '23505.*a trigger.*withheld'}
  - {sql: "UPDATE tickets SET done = true WHERE id = 1", want: '22007.*withheld'}
  - {sql: "DELETE FROM tickets WHERE id = 1", want: '23505.*withheld'}
  # Others keep Postgres's words.
  - {sql: "ALTER TABLE cards ALTER active TYPE text", want: 'used by a view'}
  - {sql: "ALTER TABLE cards ADD label text", want: 'already exists'}
  - {sql: "CREATE TABLE made (a nope)", want: 'nope.*"position":22'}
  - {sql: "UPDATE cards SET label = 'a' WHERE id = 2", want: 'duplicate key value violates unique constraint', logged: cards_label_key}
  - {sql: "UPDATE cards SET id = NULL WHERE id = 2", want: 'violates not-null constraint'}
  - {sql: "UPDATE cards SET owner = 'x' WHERE id = 2", want: 'invalid input syntax for type integer: ."x', logged: invalid input}
  - {sql: "UPDATE cards SET owner = $1 WHERE id = 2", params: [x], want: 'invalid input syntax for type integer: ."x'}
  - {sql: "UPDATE owners SET note = note::int WHERE id = 1", want: plain text}
  - {sql: "UPDATE owners SET id = 9 WHERE id = 1", want: plain text}

  # A position that is one in a row's text doesn't get that text into the log.
  - {sql: "SELECT note::regtype FROM notes", untrusted: public.notes.note, want: 'sqlstate":"42601","message":".*"}}', logged: is left out}
  - {sql: "SELECT word::regtype FROM notes", untrusted: public.notes.word, want: secret_type, logged: is left out}
  - {sql: "SELECT ('f(' || note || ')')::regprocedure FROM notes", untrusted: public.notes.note, want: sqlstate, logged: is left out}
  - {sql: "SELECT 'nope'::regtype", want: '"position"', logged: nope}
