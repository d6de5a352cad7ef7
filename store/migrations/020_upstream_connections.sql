-- A person's own sign-in to the server of an upstream module.
CREATE TABLE upstream_connections (
    user_name     {{.Text}} NOT NULL REFERENCES users (name),
    module        {{.Text}} NOT NULL,
    -- New at each sign-in.
    id            {{.Text}} NOT NULL,
    -- The server's address. The tokens go to no other.
    url           TEXT NOT NULL,
    -- Sealed. Empty once the server has ended the sign-in.
    tokens        BYTEA NOT NULL,
    -- Counts the refreshes.
    version       BIGINT NOT NULL,
    -- Until when no other refresh may start, or 0.
    leased_until  BIGINT NOT NULL,
    -- Why the last refresh failed, or empty.
    failure       TEXT NOT NULL,
    connected_at  BIGINT NOT NULL,
    PRIMARY KEY (user_name, module)
);

-- A sign-in that a person has begun, until their browser comes back.
CREATE TABLE upstream_sign_ins (
    user_name  {{.Text}} NOT NULL REFERENCES users (name),
    module     {{.Text}} NOT NULL,
    -- The SHA-256 of OAuth's state.
    state      BYTEA PRIMARY KEY,
    -- Sealed.
    attempt    BYTEA NOT NULL,
    expires_at BIGINT NOT NULL
);

-- The OAuth client that was last registered for a module, for the next people to use too.
CREATE TABLE upstream_clients (
    module       {{.Text}} PRIMARY KEY,
    -- Sealed.
    registration BYTEA NOT NULL,
    expires_at   BIGINT NOT NULL
);
