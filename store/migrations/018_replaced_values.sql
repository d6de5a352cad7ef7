-- Whether the write may have replaced or deleted a ref or a line of text. An erase reads
-- these entries to find the records that once were a person's.
ALTER TABLE business_history ADD COLUMN replaces BOOLEAN NOT NULL DEFAULT TRUE;
CREATE INDEX business_history_replaced ON business_history (model, version) WHERE replaces AND verb <> 'create' AND images IS NOT NULL;
