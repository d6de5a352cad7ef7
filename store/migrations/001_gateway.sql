-- One row. Locking it orders every audit row and every invalidation.
CREATE TABLE chain (
    id         INTEGER PRIMARY KEY CHECK (id = 1),
    generation BIGINT NOT NULL,
    -- The data key, sealed under the instance key.
    data_key   BYTEA NOT NULL,
    -- The newest audit row, and the newest one deleted, each under a MAC.
    head       BYTEA NOT NULL,
    base       BYTEA NOT NULL
);

CREATE TABLE audit (
    seq            {{.RowID}} PRIMARY KEY,
    id             {{.Text}} NOT NULL UNIQUE,
    query_id       {{.Text}} NOT NULL,
    ts             BIGINT NOT NULL,
    event_type     {{.Text}} NOT NULL,
    user_name      {{.Text}} NOT NULL,
    mcp_token_id   {{.Text}} NOT NULL,
    tool           {{.Text}} NOT NULL,
    tenant_id      TEXT NOT NULL,
    database_name  TEXT NOT NULL,
    agent_name     TEXT NOT NULL,
    agent_version  TEXT NOT NULL,
    agent_intent   TEXT NOT NULL,
    payload        TEXT NOT NULL,
    schema_version INTEGER NOT NULL,
    hash           BYTEA NOT NULL
);

CREATE TABLE settings (
    name  {{.Text}} PRIMARY KEY,
    value BYTEA NOT NULL
);

CREATE TABLE users (
    name          {{.Text}} PRIMARY KEY,
    -- Group names, separated by spaces.
    group_names   TEXT NOT NULL,
    -- Argon2id in PHC form, or empty for no password.
    password_hash TEXT NOT NULL,
    state         TEXT NOT NULL,
    created_at    BIGINT NOT NULL
);

-- What acts for a user: an agent token, an OAuth grant or a person's sign-in.
CREATE TABLE credentials (
    id         {{.Text}} PRIMARY KEY,
    kind       TEXT NOT NULL,
    user_name  {{.Text}} NOT NULL REFERENCES users (name),
    label      TEXT NOT NULL,
    scopes     TEXT NOT NULL,
    read_only  BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- 0 until it is revoked.
    revoked_at BIGINT NOT NULL
);
CREATE INDEX credentials_user ON credentials (user_name);

-- The secrets that prove a credential, as SHA-256.
CREATE TABLE bearers (
    hash          BYTEA PRIMARY KEY,
    credential_id {{.Text}} NOT NULL REFERENCES credentials (id) ON DELETE CASCADE,
    expires_at    BIGINT NOT NULL
);
CREATE INDEX bearers_credential ON bearers (credential_id);

-- Counters that every replica shares, each for one window of time.
CREATE TABLE counters (
    name    {{.Text}} PRIMARY KEY,
    used    BIGINT NOT NULL,
    ends_at BIGINT NOT NULL
);

CREATE TABLE mcp_sessions (
    id             {{.Text}} PRIMARY KEY,
    credential_id  {{.Text}} NOT NULL REFERENCES credentials (id) ON DELETE CASCADE,
    protocol       TEXT NOT NULL,
    client_name    TEXT NOT NULL,
    client_version TEXT NOT NULL,
    -- Microseconds, so that sessions opened in a burst still have an order.
    used_at_us     BIGINT NOT NULL
);
CREATE INDEX mcp_sessions_credential ON mcp_sessions (credential_id);
