-- The rows that an import in the console left out, for its person to download.
CREATE TABLE import_failures (
    id         {{.Text}} PRIMARY KEY,
    user_name  {{.Text}} NOT NULL REFERENCES users (name),
    model      {{.Text}} NOT NULL,
    row_count  BIGINT NOT NULL,
    -- A CSV file, sealed.
    content    BYTEA NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX import_failures_user ON import_failures (user_name, model);
