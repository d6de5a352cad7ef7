-- The grants that end when the code is redeemed, separated by spaces.
ALTER TABLE oauth_codes ADD COLUMN replaces TEXT NOT NULL DEFAULT '';
