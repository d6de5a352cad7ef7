catalog: clinic
policy: |
  table_access: {default: read_write}
  guardrails: {block_ddl: false}
  column_masks:
    public.patients: {name: full-redact, email: consistent-hash, born: {t: generalize, granularity: year}}
    logins: {email: null-out}
    visits: {note: full-redact}
    staff: {phone: full-redact}
    doctors: {pay: {t: noise, ratio: 0.2}, phone: {t: partial, keepEnd: 2}}
    mistyped: {a: {t: partial}, b: {t: generalize, granularity: day}, c: {t: generalize, granularity: 10}}
    renamed: {email: full-redact}
    gone: {email: full-redact}
    by_name: {name: full-redact}
cases:
  # A write that reads no masked column stays as written.
  - {sql: "UPDATE patients SET ward = 1 WHERE id = 1", want: allow, run: "UPDATE patients SET ward = 1 WHERE id = 1"}
  - {sql: "UPDATE patients SET email = 'a@b.example' WHERE id = 1 RETURNING id", want: allow, run: "UPDATE patients SET email = 'a@b.example' WHERE id = 1 RETURNING id"}
  - {sql: "DELETE FROM patients WHERE ward = 2", want: allow, run: "DELETE FROM patients WHERE ward = 2"}
  - {sql: "INSERT INTO patients (id, name) VALUES (1, 'A') ON CONFLICT (id) DO UPDATE SET name = excluded.name", want: allow, run: "INSERT INTO patients (id, name) VALUES (1, 'A') ON CONFLICT (id) DO UPDATE SET name = excluded.name"}
  - {sql: "INSERT INTO patients (id) VALUES (1) ON CONFLICT DO NOTHING", want: allow, run: "INSERT INTO patients (id) VALUES (1) ON CONFLICT DO NOTHING"}
  - {sql: "DELETE FROM patients WHERE ward IN (SELECT id FROM wards WHERE email = '')", want: allow, run: "DELETE FROM patients WHERE ward IN (SELECT id FROM wards WHERE email = '')"}
  - {sql: "INSERT INTO wards (id) SELECT ward FROM patients", want: allow, run: "INSERT INTO wards (id) SELECT ward FROM patients"}
  - {sql: "UPDATE roster SET id = 2 WHERE id = 1", want: allow, run: "UPDATE roster SET id = 2 WHERE id = 1"}
  # RETURNING and sources are masked.
  - sql: "DELETE FROM logins WHERE seen IS NULL RETURNING *"
    want: allow
    run: |-
      DELETE FROM logins WHERE seen IS NULL RETURNING  CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen"
  - sql: "DELETE FROM logins l WHERE seen IS NULL RETURNING seen, lower(email) AS e"
    want: allow
    run: |-
      DELETE FROM logins l WHERE seen IS NULL RETURNING seen, (SELECT lower(email) AS e FROM (SELECT CASE WHEN false THEN "l"."email" END AS "email", "l"."seen") AS "l")
  - sql: "DELETE FROM wards w USING logins l WHERE l.email = w.email"
    want: allow
    run: |-
      DELETE FROM wards w USING (SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") l WHERE l.email = w.email
  # A masked value may pick rows.
  - {sql: "UPDATE patients SET ward = 1 WHERE id IN (SELECT id FROM patients WHERE email = 'ab')", want: allow}
  - {sql: "UPDATE wards SET id = (SELECT ward FROM patients WHERE email = 'ab') WHERE id = 1", want: allow}
  - {sql: "INSERT INTO wards (id) SELECT id FROM (SELECT * FROM patients) p WHERE email = 'ab'", want: allow}
  - {sql: "WITH d AS (DELETE FROM patients WHERE id = 1 RETURNING *) INSERT INTO wards (id) SELECT id FROM d", want: allow}
  - {sql: "MERGE INTO patients p USING wards w ON w.id = p.ward WHEN MATCHED THEN DELETE RETURNING *", want: allow}
  # Only RETURNING reads the target's masked columns.
  - {sql: "UPDATE patients SET ward = 1 WHERE email = 'a'", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "UPDATE patients SET ward = length(name) WHERE id = 1", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "UPDATE patients SET email = email WHERE id = 1", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "DELETE FROM patients p WHERE p::text ~ 'a'", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "DELETE FROM patients p WHERE p.to_jsonb ? 'a'", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "DELETE FROM patients WHERE EXISTS (SELECT FROM wards WHERE title = name)", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "DELETE FROM patients WHERE public.patients.born < now()", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "DELETE FROM patients WHERE id = (SELECT 1 FROM wards, staff TABLESAMPLE SYSTEM (email::int))", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "DELETE FROM patients WHERE id = (SELECT 1 FROM wards, (SELECT email::int) s)", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "DELETE FROM patients WHERE id IN (SELECT x FROM generate_series(1, length(email)) x)", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "UPDATE patients SET (ward, id) = (SELECT length(email), 1) WHERE id = 1", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "INSERT INTO patients (email) VALUES ('a') ON CONFLICT (email) DO NOTHING", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "INSERT INTO patients (email) VALUES ('a') ON CONFLICT (lower(email)) DO NOTHING", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "INSERT INTO patients (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET ward = 1 WHERE patients.email > 'm'", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "MERGE INTO patients p USING wards w ON w.email = p.email WHEN MATCHED THEN DELETE", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "MERGE INTO patients p USING wards w ON w.id = p.ward WHEN MATCHED AND name > 'm' THEN DELETE", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "WITH d AS (DELETE FROM visits_1 WHERE note = 'a') SELECT 1", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "EXPLAIN DELETE FROM patients WHERE email = 'a'", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "UPDATE roster SET id = 1 WHERE contact = 'a'", want: column_masking, reason: "only RETURNING may do"}
  - {sql: "UPDATE patients SET name[1] = 'a' WHERE id = 1", want: column_masking, reason: "set the whole value"}
  # A name that could be the target's must evidently be another item's.
  - {sql: "DELETE FROM patients WHERE EXISTS (SELECT FROM (SELECT email::text FROM wards) w WHERE email = '')", want: column_masking, reason: "qualify the name"}
  - {sql: "DELETE FROM patients WHERE EXISTS (SELECT FROM (SELECT email::text FROM wards) w WHERE w.email = '')", want: allow}
  - {sql: "DELETE FROM patients WHERE id IN (SELECT id FROM patients WHERE public.patients.email = '')", want: column_masking, reason: "qualify the name"}
  - {sql: "DELETE FROM patients WHERE id IN (SELECT id FROM patients WHERE patients.email = '')", want: allow}
  - {sql: "WITH w AS (SELECT * FROM wards) DELETE FROM patients WHERE ward IN (SELECT id FROM w WHERE email = '')", want: allow}
  - {sql: "MERGE INTO patients p USING (VALUES (1, 'a')) v (id, email) ON v.id = p.id WHEN NOT MATCHED THEN INSERT (email) VALUES (email)", want: allow}
  - {sql: "INSERT INTO patients (email) SELECT email FROM unnest(ARRAY['a']) email", want: allow}
  - sql: "DELETE FROM logins l WHERE seen IS NULL RETURNING (l).*"
    want: allow
    run: |-
      DELETE FROM logins l WHERE seen IS NULL RETURNING  CASE WHEN false THEN "l"."email" END AS "email", "l"."seen"
  # A mask is never stored.
  - {sql: "INSERT INTO wards (email) SELECT email FROM patients", want: column_masking, reason: "would store the mask"}
  - {sql: "INSERT INTO archive.logins TABLE logins", want: column_masking, reason: "would store the mask"}
  - {sql: "INSERT INTO wards (email) VALUES ((SELECT max(email) FROM patients))", want: column_masking, reason: "would store the mask"}
  - {sql: "INSERT INTO wards (email) SELECT 'a' UNION SELECT name FROM patients", want: column_masking, reason: "would store the mask"}
  - {sql: "INSERT INTO wards (email) SELECT x FROM patients, unnest(ARRAY[email]) x", want: column_masking, reason: "would store the mask"}
  - {sql: "WITH e AS (SELECT lower(contact) c FROM roster) INSERT INTO wards (email) SELECT c FROM e", want: column_masking, reason: "would store the mask"}
  - {sql: "WITH d AS (DELETE FROM patients WHERE id = 1 RETURNING email) INSERT INTO wards (email) TABLE d", want: column_masking, reason: "would store the mask"}
  - {sql: "UPDATE wards w SET title = p.name FROM patients p WHERE p.ward = w.id", want: column_masking, reason: "would store the mask"}
  - {sql: "MERGE INTO wards w USING patients p ON p.ward = w.id WHEN NOT MATCHED THEN INSERT (title) VALUES (p.name)", want: column_masking, reason: "would store the mask"}
  - {sql: "CREATE TABLE copy AS SELECT * FROM patients", want: column_masking, reason: "would store the mask"}
  - {sql: "SELECT email INTO copy FROM patients", want: column_masking, reason: "would store the mask"}
  # What can't be masked is denied.
  - {sql: "INSERT INTO patients (id) VALUES (1) ON CONFLICT ON CONSTRAINT k DO NOTHING", want: column_masking, reason: "name the columns instead"}
  - {sql: "DELETE FROM locals WHERE id = 1", want: column_masking, reason: "write to the table instead"}
  - {sql: "DELETE FROM roster WHERE id = 1 RETURNING contact", want: column_masking, reason: "read it with SELECT afterwards"}
  - {sql: "DELETE FROM patients WHERE id = 1 RETURNING initial", want: column_masking, reason: "withheld"}
  - {sql: "DELETE FROM patients WHERE id = 1 RETURNING old.initial", want: column_masking, reason: "withheld"}
  - {sql: "DELETE FROM patients p USING wards JOIN abs(1) f (id) USING (id) WHERE p.id = 1 RETURNING *", want: column_masking, reason: "write `p.*`"}
  # Schema changes that leave masked columns alone.
  - {sql: "CREATE INDEX ON patients (ward)", want: allow, run: "CREATE INDEX ON patients (ward)"}
  - {sql: "ALTER TABLE patients ADD COLUMN bed int CHECK (bed > 0)", want: allow, run: "ALTER TABLE patients ADD COLUMN bed int CHECK (bed > 0)"}
  - {sql: "ALTER TABLE patients DROP COLUMN ward", want: allow, run: "ALTER TABLE patients DROP COLUMN ward"}
  - {sql: "CREATE TABLE beds (patient int REFERENCES patients)", want: allow, run: "CREATE TABLE beds (patient int REFERENCES patients)"}
  - {sql: "CREATE TABLE copy (LIKE patients)", want: allow, run: "CREATE TABLE copy (LIKE patients)"}
  - {sql: "CREATE TABLE ids AS SELECT id FROM patients", want: allow, run: "CREATE TABLE ids AS SELECT id FROM patients"}
  - {sql: "TRUNCATE patients", want: allow, run: "TRUNCATE patients"}
  - {sql: "DROP TABLE patients", want: allow, run: "DROP TABLE patients"}
  # Those that could show one, or take its mask off.
  - {sql: "ALTER TABLE patients RENAME email TO mail", want: column_masking, reason: "take their masks off"}
  - {sql: "ALTER TABLE patients RENAME TO people", want: column_masking, reason: "take their masks off"}
  - {sql: "ALTER TABLE patients SET SCHEMA archive", want: column_masking, reason: "take their masks off"}
  - {sql: "ALTER TABLE patients ALTER email TYPE int", want: column_masking, reason: "take their masks off"}
  - {sql: "ALTER TABLE patients ALTER ward TYPE text USING email", want: column_masking, reason: "take their masks off"}
  - {sql: "ALTER TABLE patients ADD CHECK (email > 'm')", want: column_masking, reason: "take their masks off"}
  - {sql: "ALTER TABLE patients ADD UNIQUE (email)", want: column_masking, reason: "take their masks off"}
  - {sql: "ALTER TABLE patients ADD copy text GENERATED ALWAYS AS (email) STORED", want: column_masking, reason: "take their masks off"}
  - {sql: "ALTER TABLE visits DETACH PARTITION visits_1", want: column_masking, reason: "take their masks off"}
  - {sql: "ALTER TABLE porters NO INHERIT staff", want: column_masking, reason: "take their masks off"}
  - {sql: "CREATE INDEX ON patients ((email::int))", want: column_masking, reason: "take their masks off"}
  - {sql: "CREATE INDEX ON patients ((patients))", want: column_masking, reason: "take their masks off"}
  - {sql: "CREATE UNIQUE INDEX ON patients (name)", want: column_masking, reason: "take their masks off"}
  - {sql: "CREATE TABLE probe (e text REFERENCES patients (email))", want: column_masking, reason: "take their masks off"}
  - {sql: "CREATE TABLE probe (e text REFERENCES logins)", want: column_masking, reason: "take their masks off"}
