-- The database that the SQL tools serve, in `make` and in the test.
CREATE TABLE tickets (id int PRIMARY KEY, email text, body text, state text);
INSERT INTO tickets VALUES (1, 'pat@example.com', 'The chair squeaks', 'open');
