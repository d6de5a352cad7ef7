# Functions written in the database, under a strict policy.
# modules/postgres also decides these against catalogs/studio.sql in Postgres.
catalog: studio
policy: |
  table_access: {tables: {secrets: deny, named_peek: read, named_setting: read}}
  functions: {allow: [public.vetted, vetted_sum]}
cases:
  # Calls
  - sql: "SELECT peek(1)"
    want: dangerous_statement
    reason: "add `public.peek` to `functions.allow`"
  - sql: "SELECT public.peek(1)"
    want: dangerous_statement
  - sql: "SELECT * FROM peek(1)"
    want: dangerous_statement
  - sql: "SELECT * FROM ROWS FROM (generate_series(1, 2), peek(1))"
    want: dangerous_statement
  - sql: "SELECT id FROM films ORDER BY peek(id)"
    want: dangerous_statement
  - sql: "SELECT 1 LIMIT length(peek(1))"
    want: dangerous_statement
  - sql: "VALUES (peek(1))"
    want: dangerous_statement
  - sql: "EXPLAIN SELECT peek(1)"
    want: dangerous_statement
  - sql: "WITH unused AS (SELECT peek(1)) SELECT 1"
    want: dangerous_statement
  - sql: "SELECT count(*) FILTER (WHERE peek(id) = 'a') FROM films"
    want: dangerous_statement
  - sql: "SELECT rank() OVER (ORDER BY peek(id)) FROM films"
    want: dangerous_statement
  - sql: "SELECT peek(n => 1)"
    want: dangerous_statement
  - sql: "SELECT other.vetted(1)"
    want: dangerous_statement
    reason: "other.vetted"
  - sql: "SELECT as_owner()"
    want: dangerous_statement
    reason: "SECURITY DEFINER"
  - sql: "SELECT joined(title) FROM films"
    want: dangerous_statement
    reason: "public.joined"
  - sql: "SELECT vetted(1)"
    want: allow
  - sql: "SELECT vetted_sum(id) FROM films"
    want: allow
  - sql: "SELECT * FROM generate_series(1, 3)"
    want: allow
  - sql: "SELECT similarity(title, 'a') FROM films"
    want: allow
  - sql: "SELECT span(1, 2)"
    want: allow
  # Overloads of a built-in
  - sql: "SELECT lower(id) FROM films"
    want: dangerous_statement
    reason: "write `pg_catalog.lower`"
  - sql: "SELECT pg_catalog.lower(title) FROM films"
    want: allow
  - sql: "SELECT upper(title) FROM films"
    want: allow
  - sql: "SELECT upper(grade) FROM reviews"
    want: dangerous_statement
  - sql: "SELECT upper(body), grade FROM reviews"
    want: allow
  - sql: "SELECT upper(g) FROM reviews r (i, b, g)"
    want: dangerous_statement
  - sql: "SELECT upper('good'::grade)"
    want: dangerous_statement
  - sql: "SELECT length(title) FROM films"
    want: allow
  - sql: "SELECT round(1.5), round(1.5, 1)"
    want: allow
  - sql: "SELECT round(1, 2, 3)"
    want: dangerous_statement
  # Column syntax
  - sql: "SELECT f.blurb FROM films f"
    want: dangerous_statement
    reason: "`.blurb`, if it is not a column"
  - sql: "SELECT films.blurb FROM films"
    want: dangerous_statement
  - sql: "SELECT public.films.blurb FROM films"
    want: dangerous_statement
  - sql: "SELECT (f).blurb FROM films f"
    want: dangerous_statement
  - sql: "SELECT (f.*).blurb FROM films f"
    want: dangerous_statement
  - sql: "SELECT (1).peek"
    want: dangerous_statement
  - sql: "SELECT g.peek FROM generate_series(1, 2) g"
    want: dangerous_statement
  - sql: "SELECT s.blurb FROM (TABLE films) s"
    want: dangerous_statement
  - sql: "WITH posters AS (TABLE films) SELECT posters.blurb FROM posters"
    want: dangerous_statement
  - sql: "SELECT (SELECT p.blurb FROM films p) FROM posters p"
    want: dangerous_statement
  - sql: "SELECT j.blurb FROM (films CROSS JOIN (SELECT) e) j"
    want: dangerous_statement
  - sql: "SELECT p.blurb FROM posters p"
    want: allow
  - sql: "SELECT s.blurb FROM (SELECT title AS blurb FROM films) s"
    want: allow
  - sql: "WITH c (blurb) AS (SELECT 1) SELECT c.blurb FROM c"
    want: allow
  - sql: "SELECT g.peek FROM generate_series(1, 2) g (peek)"
    want: allow
  - sql: "SELECT f.row_to_json FROM films f"
    want: allow
  - sql: "SELECT e.key, e.value FROM jsonb_each('{}') e"
    want: allow
  # Operators
  - sql: "SELECT 1 ### 2"
    want: dangerous_statement
    reason: "the operator `###` calls the function `public.peek_pair`"
  - sql: "SELECT 1 OPERATOR(public.###) 2"
    want: dangerous_statement
  - sql: "SELECT 1 ### ANY (SELECT 1)"
    want: dangerous_statement
  - sql: "SELECT 1 ### ALL (ARRAY[1])"
    want: dangerous_statement
  - sql: "SELECT @@@ 'a'"
    want: dangerous_statement
    reason: "current_setting"
  - sql: "SELECT 1 FROM reviews WHERE grade = 'good'"
    want: dangerous_statement
    reason: "public.same_grade"
  - sql: "SELECT 1 FROM reviews WHERE grade IN ('good')"
    want: dangerous_statement
  - sql: "SELECT CASE grade WHEN 'good' THEN 1 END FROM reviews"
    want: dangerous_statement
  - sql: "SELECT nullif(grade, grade) FROM reviews"
    want: dangerous_statement
  - sql: "SELECT 1 FROM reviews a JOIN reviews b USING (grade)"
    want: dangerous_statement
  - sql: "SELECT 1 FROM reviews a NATURAL JOIN reviews b"
    want: dangerous_statement
  - sql: "SELECT 1 FROM reviews WHERE grade IS DISTINCT FROM grade"
    want: dangerous_statement
  - sql: "SELECT 1 FROM reviews WHERE grade IN (SELECT grade FROM reviews)"
    want: dangerous_statement
  - sql: "SELECT * FROM reviews WHERE id = 1"
    want: allow
  - sql: "SELECT grade FROM reviews WHERE body = 'a' ORDER BY id"
    want: allow
  - sql: "SELECT title FROM films WHERE title = 'a' AND id BETWEEN 1 AND 2"
    want: allow
  - sql: "SELECT title % 'a', title <-> 'a' FROM films"
    want: allow
  # Casts and domains
  - sql: "SELECT 'calm'::mood"
    want: allow
  - sql: "SELECT mood::text FROM films WHERE mood = 'calm'"
    want: allow
  - sql: "SELECT 2000::year, year(2000)"
    want: allow
  - sql: "SELECT '{2000}'::year[]"
    want: allow
  - sql: "SELECT 'a'::checked"
    want: dangerous_statement
    reason: "a check of the domain `public.checked`"
  - sql: "SELECT checked('a')"
    want: dangerous_statement
  - sql: "SELECT ('a'::text).checked"
    want: dangerous_statement
  - sql: "SELECT checked 'a'"
    want: dangerous_statement
  - sql: "SELECT '{a}'::checked[]"
    want: dangerous_statement
  - sql: "SELECT '{a}'::_checked"
    want: dangerous_statement
  - sql: "SELECT 'a'::rechecked"
    want: dangerous_statement
  - sql: "SELECT '(a)'::wrapper"
    want: dangerous_statement
  - sql: "SELECT '(1,a,a)'::posters"
    want: dangerous_statement
  - sql: "SELECT * FROM json_to_record('{}') AS t (a checked)"
    want: dangerous_statement
  - sql: "SELECT code FROM posters WHERE code = 'a'"
    want: allow
  - sql: "SELECT grade::int FROM reviews"
    want: dangerous_statement
    reason: "the cast from `public.grade` to `pg_catalog.int4`"
  - sql: "SELECT int4(grade) FROM reviews"
    want: dangerous_statement
  - sql: "SELECT grade::year FROM reviews"
    want: dangerous_statement
  - sql: "SELECT to_json(grade) FROM reviews"
    want: dangerous_statement
    reason: "public.grade_json"
  - sql: "SELECT id::int, to_json(title) FROM films"
    want: allow
  - sql: "SELECT grade::text FROM reviews"
    want: allow
  - sql: "SELECT pg_input_is_valid('a', 'checked')"
    want: dangerous_statement
  # Views
  - sql: "TABLE peeking"
    want: dangerous_statement
    reason: "the view `public.peeking` calls the function `public.peek`"
  - sql: "TABLE over_peeking"
    want: dangerous_statement
  - sql: "TABLE stored_peek"
    want: dangerous_statement
  - sql: "TABLE operating"
    want: dangerous_statement
  - sql: "TABLE checking"
    want: dangerous_statement
    reason: "public.checked"
  - sql: "TABLE dumping"
    want: dangerous_statement
    reason: "set `public.dumping: read`"
  - sql: "TABLE titles"
    want: allow
  - sql: "TABLE named_peek"
    want: allow
  - sql: "TABLE named_setting"
    want: allow
  # Roles
  - sql: "SELECT r.rolname, rolsuper FROM pg_roles r WHERE r.oid > 0"
    want: allow
  - sql: "SELECT count(*) FROM pg_roles"
    want: allow
  - sql: "TABLE pg_roles"
    want: table_access
    reason: "without `rolconfig`"
  - sql: "SELECT rolname FROM pg_roles WHERE rolconfig IS NULL"
    want: table_access
  - sql: "SELECT r FROM pg_roles r"
    want: table_access
  - sql: "SELECT r.to_json FROM pg_roles r"
    want: table_access
  - sql: "SELECT b FROM pg_roles r (a, b)"
    want: table_access
  - sql: "SELECT j.to_json FROM (pg_roles CROSS JOIN films) j"
    want: table_access
  - sql: "SELECT useconfig FROM pg_user"
    want: table_access
  - sql: "SELECT rolname FROM role_list"
    want: table_access
