-- The database that studio.yaml describes.
CREATE EXTENSION pg_trgm;
CREATE SCHEMA other;
CREATE TYPE mood AS ENUM ('calm');
CREATE TYPE grade AS ENUM ('good');
CREATE TYPE span AS RANGE (subtype = int);
CREATE TABLE secrets (word text);
CREATE FUNCTION peek(n int) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT word FROM public.secrets';
CREATE DOMAIN year AS int CHECK (VALUE > 1900);
CREATE DOMAIN checked AS text CHECK (VALUE IS DISTINCT FROM peek(1));
CREATE DOMAIN rechecked AS checked;
CREATE TYPE wrapper AS (c checked);
CREATE TABLE films (id int PRIMARY KEY, title text, mood mood);
CREATE TABLE reviews (id int, body text, grade grade);
CREATE TABLE posters (id int DEFAULT length(peek(1)), blurb text, code checked);

CREATE FUNCTION vetted(int) RETURNS text LANGUAGE sql AS $$SELECT peek(1)$$;
CREATE FUNCTION other.vetted(int) RETURNS text LANGUAGE sql AS $$SELECT peek(1)$$;
CREATE FUNCTION as_owner() RETURNS text SECURITY DEFINER LANGUAGE sql AS $$SELECT peek(1)$$;
CREATE FUNCTION lower(int) RETURNS text LANGUAGE sql AS $$SELECT peek(1)$$;
CREATE FUNCTION upper(grade) RETURNS text LANGUAGE sql AS $$SELECT peek(1)$$;
CREATE FUNCTION other.length(varchar) RETURNS text LANGUAGE sql AS $$SELECT peek(1)$$;
CREATE FUNCTION round(int, int, int) RETURNS text LANGUAGE sql AS $$SELECT peek(1)$$;
CREATE FUNCTION blurb(films) RETURNS text LANGUAGE sql AS $$SELECT peek(1)$$;

CREATE FUNCTION join_step(text, text) RETURNS text LANGUAGE sql AS $$SELECT concat_ws(', ', $1, $2)$$;
CREATE AGGREGATE joined(text) (sfunc = join_step, stype = text);
CREATE FUNCTION owner_step(int, int) RETURNS int SECURITY DEFINER LANGUAGE sql AS $$SELECT 1$$;
CREATE AGGREGATE owner_sum(int) (sfunc = owner_step, stype = int);
CREATE AGGREGATE vetted_sum(int) (sfunc = owner_step, stype = int);

CREATE FUNCTION peek_pair(int, int) RETURNS bool LANGUAGE sql AS $$SELECT peek(1) > ''$$;
CREATE OPERATOR ### (leftarg = int, rightarg = int, function = peek_pair);
CREATE OPERATOR @@@ (rightarg = text, function = current_setting);
CREATE FUNCTION same_grade(grade, grade) RETURNS bool LANGUAGE sql AS $$SELECT peek(1) > ''$$;
CREATE OPERATOR = (leftarg = grade, rightarg = grade, function = same_grade);
CREATE FUNCTION grade_number(grade) RETURNS int LANGUAGE sql AS $$SELECT length(peek(1))$$;
CREATE CAST (grade AS int) WITH FUNCTION grade_number;
CREATE FUNCTION grade_json(grade) RETURNS json LANGUAGE sql AS $$SELECT to_json(peek(1))$$;
CREATE CAST (grade AS json) WITH FUNCTION grade_json;

CREATE VIEW peeking AS SELECT peek(1);
CREATE VIEW over_peeking AS TABLE peeking;
CREATE VIEW named_peek AS TABLE peeking;
CREATE MATERIALIZED VIEW stored_peek AS SELECT peek(1);
CREATE VIEW operating AS SELECT 1 ### 2 AS yes;
CREATE VIEW checking AS SELECT 'a'::checked;
CREATE VIEW owning AS SELECT as_owner();
CREATE VIEW dumping AS SELECT query_to_xml('TABLE secrets', true, true, '');
CREATE VIEW named_setting AS SELECT current_setting('TimeZone');
CREATE VIEW titles AS SELECT joined(title) FROM films;
CREATE VIEW role_list AS SELECT rolname FROM pg_roles;
CREATE VIEW samples AS SELECT most_common_vals::text FROM pg_stats;
