CREATE TABLE modules (
    id           {{.Text}} PRIMARY KEY,
    provider     TEXT NOT NULL,
    version      TEXT NOT NULL,
    manifest     TEXT NOT NULL,
    -- What the provider fixed at install, such as an upstream server's tools.
    pinned       TEXT NOT NULL,
    -- False once it is uninstalled. The row stays, as it describes the kept data.
    active       BOOLEAN NOT NULL,
    installed_at BIGINT NOT NULL
);

-- The last number that each gapless sequence gave out.
CREATE TABLE business_sequences (
    name {{.Text}} PRIMARY KEY,
    last BIGINT NOT NULL
);

-- Idempotency keys, each written in the transaction of its records.
CREATE TABLE business_keys (
    -- A MAC of the caller, the tool and the key.
    hash       BYTEA PRIMARY KEY,
    -- A MAC of the input.
    input      BYTEA NOT NULL,
    -- Sealed.
    answer     BYTEA NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX business_keys_age ON business_keys (created_at);

-- Imports that are not yet published. Their records are hidden.
CREATE TABLE business_stages (
    id          BIGINT PRIMARY KEY,
    model       TEXT NOT NULL,
    lease_until BIGINT NOT NULL
);
