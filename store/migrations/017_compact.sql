-- A compact credential is listed a few tools, through which it finds and calls the others.
ALTER TABLE credentials ADD COLUMN compact BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE oauth_codes ADD COLUMN compact BOOLEAN NOT NULL DEFAULT FALSE;
