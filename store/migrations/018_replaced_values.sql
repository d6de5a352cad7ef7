-- An erase reads the values that a model's records no longer have.
CREATE INDEX business_history_replaced ON business_history (model, version, verb) WHERE verb <> 'create' AND images IS NOT NULL;
