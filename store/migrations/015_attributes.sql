-- What row filters and claims know about a person: a JSON object of texts.
ALTER TABLE users ADD COLUMN attributes TEXT NOT NULL DEFAULT '{}';
