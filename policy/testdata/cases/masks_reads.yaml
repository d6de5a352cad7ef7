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
  # A read that reaches no masked column stays as written.
  - {sql: "SELECT id, ward FROM patients LIMIT 1", want: allow, run: "SELECT id, ward FROM patients LIMIT 1"}
  - {sql: "SELECT count(*) FROM patients LIMIT 1", want: allow, run: "SELECT count(*) FROM patients LIMIT 1"}
  - {sql: "SELECT p.ctid, p.id FROM patients p LIMIT 1", want: allow, run: "SELECT p.ctid, p.id FROM patients p LIMIT 1"}
  - {sql: "SELECT public.patients.id FROM public.patients LIMIT 1", want: allow, run: "SELECT public.patients.id FROM public.patients LIMIT 1"}
  - {sql: "SELECT * FROM wards LIMIT 1", want: allow, run: "SELECT * FROM wards LIMIT 1"}
  - {sql: "SELECT email FROM archive.patients LIMIT 1", want: allow, run: "SELECT email FROM archive.patients LIMIT 1"}
  - {sql: "SELECT id FROM roster LIMIT 1", want: allow, run: "SELECT id FROM roster LIMIT 1"}
  - {sql: "SELECT pay FROM porters LIMIT 1", want: allow, run: "SELECT pay FROM porters LIMIT 1"}
  - {sql: "SELECT id FROM mailing LIMIT 1", want: allow, run: "SELECT id FROM mailing LIMIT 1"}
  - {sql: "SELECT id FROM mistyped LIMIT 1", want: allow, run: "SELECT id FROM mistyped LIMIT 1"}
  - {sql: "SELECT n FROM by_name LIMIT 1", want: allow, run: "SELECT n FROM by_name LIMIT 1"}
  - {sql: "WITH patients AS (SELECT 1 AS email) SELECT email FROM patients LIMIT 1", want: allow, run: "WITH patients AS (SELECT 1 AS email) SELECT email FROM patients LIMIT 1"}
  - {sql: "SELECT w.title FROM patients p JOIN wards w ON w.id = p.ward LIMIT 1", want: allow, run: "SELECT w.title FROM patients p JOIN wards w ON w.id = p.ward LIMIT 1"}
  # Any other has a subquery in the place of the relation.
  - sql: "SELECT email FROM logins LIMIT 1"
    want: allow
    run: |-
      SELECT email FROM (SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") AS "logins"  LIMIT 1
  - sql: "SELECT l FROM logins l LIMIT 1"
    want: allow
    run: |-
      SELECT (SELECT pg_catalog.to_json("l") AS "l") FROM (SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") l LIMIT 1
  - sql: "SELECT l.to_json FROM logins l LIMIT 1"
    want: allow
    run: |-
      SELECT l.to_json FROM (SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") l LIMIT 1
  - sql: "SELECT a FROM logins l (a) LIMIT 1"
    want: allow
    run: |-
      SELECT a FROM (SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") l (a) LIMIT 1
  - sql: "SELECT 1 FROM logins l NATURAL JOIN wards LIMIT 1"
    want: allow
    run: |-
      SELECT 1 FROM (SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") l NATURAL JOIN wards LIMIT 1
  - sql: "SELECT 1 FROM logins l JOIN wards USING (email) LIMIT 1"
    want: allow
    run: |-
      SELECT 1 FROM (SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") l JOIN wards USING (email) LIMIT 1
  - sql: "SELECT j FROM (logins l CROSS JOIN wards) j LIMIT 1"
    want: allow
    run: |-
      SELECT j FROM ((SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") l CROSS JOIN wards) j LIMIT 1
  - sql: "SELECT public.logins.email FROM logins LIMIT 1"
    want: allow
    run: |-
      SELECT logins.email FROM (SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") AS "logins"  LIMIT 1
  - sql: "EXPLAIN SELECT * FROM logins l"
    want: allow
    run: |-
      EXPLAIN SELECT * FROM (SELECT CASE WHEN false THEN "logins"."email" END AS "email", "logins"."seen" FROM "public"."logins") l
  - sql: "SELECT note FROM visits_1 v LIMIT 1"
    want: allow
    run: |-
      SELECT note FROM (SELECT "visits_1"."id", CASE WHEN "visits_1"."note" IS NULL THEN NULL ELSE '***' END AS "note" FROM "public"."visits_1") v LIMIT 1
  - sql: "SELECT note FROM ONLY visits v LIMIT 1"
    want: allow
    run: |-
      SELECT note FROM (SELECT "visits"."id", CASE WHEN "visits"."note" IS NULL THEN NULL ELSE '***' END AS "note" FROM ONLY "public"."visits") v LIMIT 1
  - sql: "SELECT email FROM archive.logins l LIMIT 1"
    want: allow
    run: |-
      SELECT email FROM (SELECT CASE WHEN false THEN "logins"."email" END AS "email" FROM "archive"."logins") l LIMIT 1
  # A star passes over what is withheld.
  - {sql: "SELECT * FROM patients", want: allow}
  - {sql: "SELECT p FROM patients p", want: allow}
  - {sql: "TABLE mailing", want: allow}
  - {sql: "SELECT * FROM mistyped", want: allow}
  - {sql: "SELECT * FROM staff", want: allow}
  - {sql: "SELECT phone FROM doctors", want: allow}
  - {sql: "SELECT pay FROM staff", want: allow}
  - {sql: "SELECT name, n FROM by_name", want: allow}
  - {sql: "SELECT * FROM locals", want: allow}
  # A generated column or a materialized view needs a mask of its own.
  - {sql: "SELECT initial FROM patients", want: column_masking, reason: "give it a mask of its own"}
  - {sql: "SELECT id FROM patients WHERE initial = 'A'", want: column_masking, reason: "give it a mask of its own"}
  - {sql: "SELECT initial FROM (SELECT * FROM patients) p", want: column_masking, reason: "give it a mask of its own"}
  - {sql: "SELECT f FROM patients p (a, b, c, d, e, f)", want: column_masking, reason: "give it a mask of its own"}
  - {sql: "SELECT 1 FROM patients a JOIN patients b USING (initial)", want: column_masking, reason: "give it a mask of its own"}
  - {sql: "SELECT email FROM mailing", want: column_masking, reason: "give it a mask of its own"}
  - {sql: "SELECT n FROM by_email", want: column_masking, reason: "give it a mask of its own"}
  - {sql: "SELECT a FROM by_name", want: column_masking, reason: "give it a mask of its own"}
  - {sql: "SELECT b FROM by_name", want: column_masking, reason: "give it a mask of its own"}
  - {sql: "SELECT c FROM by_name", want: column_masking, reason: "give it a mask of its own"}
  # What can't be masked is denied.
  - {sql: "SELECT a FROM mistyped", want: column_masking, reason: "partial needs text, and it is integer"}
  - {sql: "SELECT b FROM mistyped", want: column_masking, reason: "needs a date or a timestamp"}
  - {sql: "SELECT c FROM mistyped", want: column_masking, reason: "needs a number"}
  - {sql: "SELECT id FROM renamed", want: column_masking, reason: "`renamed.email`"}
  - {sql: "SELECT mail FROM renamed_1", want: column_masking, reason: "may have been renamed"}
  - {sql: "SELECT * FROM gone", want: column_masking, reason: "no such table"}
  - {sql: "SELECT phone FROM staff", want: column_masking, reason: "`public.doctors` masks it in another way"}
  - {sql: "SELECT id FROM opaque", want: column_masking, reason: "read its tables instead"}
  - {sql: "SELECT * FROM circle", want: column_masking, reason: "reads itself"}
  - {sql: "SELECT ctid, to_json(patients.*) FROM patients", want: column_masking, reason: "list the columns by name"}
  - {sql: "SELECT (SELECT public.patients.email FROM wards patients) FROM patients", want: column_masking, reason: "give it an alias"}
