schema: |
  CREATE TABLE customer AS SELECT 1 AS id, 'SECRET' AS email; CREATE VIEW contacts AS SELECT id, email AS e FROM customer;
  CREATE TABLE "Company" AS SELECT 1 AS id, 'SECRET' AS "Phone";
  CREATE TABLE people AS SELECT 1 AS id, 'SECRET' AS name;
  CREATE SCHEMA hr; CREATE TABLE hr.staff AS SELECT 1 AS id, 'SECRET' AS pay;
  CREATE TABLE invoice AS SELECT 1 AS id, 'SECRET' AS iban;
  CREATE TABLE users AS SELECT 'SECRET' AS email; CREATE TABLE "user" AS SELECT 'open' AS email;
  CREATE TABLE domain AS SELECT 'SECRET' AS domain_name;
  CREATE TABLE logs (id int, note text) PARTITION BY LIST (id); CREATE TABLE logs_1 PARTITION OF logs FOR VALUES IN (1); CREATE TABLE logs_2 PARTITION OF logs DEFAULT;
  CREATE TABLE ticket AS SELECT 'SECRET' AS body;
  CREATE TABLE events (region int, day int, note text, n int) PARTITION BY LIST (region);
  CREATE TABLE events_eu PARTITION OF events FOR VALUES IN (1) PARTITION BY RANGE ((day + 0));
  CREATE TABLE events_new PARTITION OF events_eu FOR VALUES FROM (0) TO (9); CREATE TABLE events_old PARTITION OF events_eu DEFAULT;
  CREATE TABLE events_us PARTITION OF events DEFAULT; INSERT INTO events VALUES (1, 1, 'SECRET', 0);
  CREATE VIEW places AS SELECT region AS place, n FROM events;
  CREATE TABLE visits (id int, note text) PARTITION BY LIST (id); CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
  CREATE TABLE visits_2 PARTITION OF visits DEFAULT; INSERT INTO visits VALUES (1, 'SECRET');
  CREATE TABLE mails (id int, body text) PARTITION BY LIST (id); CREATE TABLE mails_in PARTITION OF mails FOR VALUES IN (1);
  CREATE TABLE mails_out PARTITION OF mails DEFAULT;
policy: |
  table_access: {default: read_write}
  column_masks:
    customers: {email: full-redact}
    companies: {phone: full-redact}
    person: {name: full-redact}
    public.staff: {pay: full-redact}
    invocie: {iban: full-redact}
    users: {email: full-redact}
    domains: {domain_name: full-redact}
    logs_1: {note: full-redact}
    logs_2: {note: {t: partial, keepStart: 6}}
    events_new: {note: full-redact}
    visits: {note: full-redact}
  labels: {untrusted_columns: [tickets.body, mails_in.body]}
cases:
  # A mask that matches no table withholds what it may have meant.
  - {sql: "SELECT email FROM customer", want: 'column_masking.*names `customers.email`, whose table doesn.t exist'}
  - {sql: "TABLE customer", want: '"id":1,"email":null'}
  - {sql: "TABLE contacts", want: '"id":1,"e":null'}
  - {sql: 'TABLE "Company"', want: '"id":1,"Phone":null'}
  - {sql: "TABLE people", want: '"name":null'}
  - {sql: "TABLE hr.staff", want: '"pay":null'}
  - {sql: "TABLE invoice", want: '"iban":null'}
  - {sql: "TABLE domain", want: '"domain_name":null'}
  - {sql: 'TABLE "user"', same: true}
  - {sql: "TABLE ticket", untrusted: public.ticket.body}

  # A row keeps its mask.
  - {sql: "UPDATE events SET region = 2 WHERE n = 0", want: 'column_masking.*partition key of `public.events`'}
  - {sql: "UPDATE events SET day = 20 WHERE n = 0", want: 'column_masking.*partition key of `public.events_eu`'}
  - {sql: "UPDATE events_eu SET (n, day) = (0, 20) WHERE n = 0", want: 'column_masking.*partition key'}
  - {sql: "UPDATE places SET place = 2 WHERE n = 0", want: 'column_masking.*partition key'}
  - {sql: "MERGE INTO events USING people ON id = region WHEN MATCHED THEN UPDATE SET region = 2", since: 15, want: 'column_masking.*partition key'}
  - {sql: "UPDATE logs SET id = 2 WHERE id = 1", want: 'column_masking.*public.logs_1.note'}
  - {sql: "UPDATE places SET n = 1 WHERE place = 1", changed: 1}
  - {sql: "UPDATE visits SET id = 2 WHERE id = 1", changed: 1}
  - {sql: "UPDATE mails SET id = 2 WHERE id = 1", untrusted: public.mails_in.body}
