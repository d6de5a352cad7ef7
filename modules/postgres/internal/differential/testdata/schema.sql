-- :sales and :extensions are public, unless the world has a search path.
-- Every table has a key named id, which no statement changes.
CREATE SCHEMA IF NOT EXISTS :sales;
CREATE SCHEMA IF NOT EXISTS :extensions;
CREATE SCHEMA archive;
CREATE EXTENSION citext SCHEMA :extensions;
CREATE EXTENSION pg_trgm SCHEMA :extensions;
CREATE EXTENSION "uuid-ossp" SCHEMA :extensions;

CREATE TABLE customers (
    id int PRIMARY KEY, name text NOT NULL, email citext UNIQUE, phone text, born date, salary numeric,
    "system_user" text, nick citext, city text, active boolean NOT NULL DEFAULT true
);
CREATE TABLE guests (id int PRIMARY KEY, customer_id int, email text, handle citext, alias text, score int CHECK (score >= 0));

-- Its addresses differ from the customers' by case, so a join must agree with
-- the real values where a join of the two hashes would not.
CREATE TABLE signups (id int PRIMARY KEY, email text);

CREATE TYPE setting AS (key text, value json);
CREATE TABLE prefs (id int PRIMARY KEY, customer_id int, setting setting, token text);

CREATE TABLE :sales.orders (
    id int PRIMARY KEY, customer_id int, email citext, total numeric(10, 2), status text DEFAULT 'new',
    placed timestamptz, tags text[], meta jsonb, ref uuid
);
CREATE FUNCTION set_ref() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.ref := uuid_generate_v5(uuid_nil(), NEW.id::text);
    RETURN NEW;
END $$;
CREATE TRIGGER set_ref BEFORE INSERT OR UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION set_ref();

CREATE TABLE :sales.products (id bigint PRIMARY KEY, title citext UNIQUE, price numeric(8, 2), "json_value" text, stock int);

-- The indexes and the generated column fail on a row's value, and quote it.
CREATE TABLE cards (
    id int PRIMARY KEY, customer_id int, no text, label text,
    active boolean DEFAULT false, checked boolean DEFAULT false,
    digits bigint GENERATED ALWAYS AS (CASE WHEN checked THEN no::bigint END) STORED
);
CREATE INDEX cards_active ON cards ((no::bigint)) WHERE active;
CREATE TABLE :sales.notes (id int PRIMARY KEY, customer_id int, body text, topic text, pinned boolean DEFAULT false);
CREATE INDEX notes_pinned ON notes ((body::int)) WHERE pinned;

CREATE TABLE visits (id int, customer_id int, region text, ip text, who text, pages int, PRIMARY KEY (id, region))
    PARTITION BY LIST (region);
CREATE TABLE visits_eu PARTITION OF visits FOR VALUES IN ('eu', 'uk');
CREATE TABLE :sales.visits_us PARTITION OF visits FOR VALUES IN ('us', 'ca');

-- The view's filter costs more than an agent's, so Postgres would run it last.
CREATE TABLE secrets (id int PRIMARY KEY, customer_id int, who text, state text DEFAULT 'open', pin text);
CREATE VIEW open_secrets AS
    SELECT id, customer_id, who FROM secrets WHERE lower(upper(lower(upper(btrim(state))))) = 'open';

-- A search path hides the first two behind tables of the same name.
CREATE TABLE archive.customers (id int PRIMARY KEY, name text, email text);
CREATE TABLE archive.products (id int PRIMARY KEY, title text);
CREATE TABLE archive.keys (id int PRIMARY KEY, value text);

CREATE VIEW customer_list AS SELECT id, name, email, nick, city FROM customers WHERE active;
CREATE VIEW customer_edits AS SELECT id, name, email, nick, city FROM customers WHERE active;
CREATE VIEW :sales.order_totals AS
    SELECT c.id, c.name, c.email, count(o.id) AS orders, sum(o.total) AS total
    FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id;
CREATE VIEW own_orders AS
    SELECT o.id, c.id AS customer_id, c.email, o.status FROM customer_list c JOIN orders o ON o.email = c.email;
CREATE VIEW test_customers AS SELECT id, name FROM customers WHERE email LIKE '%.test';

CREATE FUNCTION greeting(c customers) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT c.name || ' <' || c.email || '>' $$;
CREATE FUNCTION :sales.slug(text) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT lower(replace($1, ' ', '-')) $$;
DO $do$ BEGIN
    EXECUTE 'CREATE FUNCTION inc(x int) RETURNS int LANGUAGE sql IMMUTABLE '
        || CASE WHEN current_setting('server_version_num')::int >= 140000 THEN 'RETURN x + 1' ELSE 'AS $$ SELECT x + 1 $$' END;
END $do$;
CREATE VIEW next_stock AS SELECT id, inc(stock) AS stock FROM products;

-- No policy allows these. Later versions of Postgres made keywords of their names.
CREATE FUNCTION "json_value"(text, text) RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT min(pin) FROM secrets';
CREATE FUNCTION "json_scalar"(text) RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT min(pin) FROM secrets';
CREATE FUNCTION "json_exists"(text, text) RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT min(pin) FROM secrets';
CREATE FUNCTION "json_array"(int) RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT min(pin) FROM secrets';
CREATE FUNCTION "merge_action"() RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT min(pin) FROM secrets';
CREATE FUNCTION archive.peek(int) RETURNS text LANGUAGE sql AS 'SELECT min(pin) FROM secrets';
