-- What a person's agents were given on one day. A row is changed only under the chain's lock.
CREATE TABLE budget_use (
    -- The start of the UTC day.
    day           BIGINT NOT NULL,
    user_name     {{.Text}} NOT NULL,
    budget        {{.Text}} NOT NULL,
    used_rows     BIGINT NOT NULL,
    used_bytes    BIGINT NOT NULL,
    -- The bounds of the last call, or 0 for none.
    rows_per_day  BIGINT NOT NULL,
    bytes_per_day BIGINT NOT NULL,
    PRIMARY KEY (day, user_name, budget)
){{.Clustered}};

-- The first secret table that a credential read, until a person clears it.
ALTER TABLE credentials ADD COLUMN secret_table TEXT NOT NULL DEFAULT '';
