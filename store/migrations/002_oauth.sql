-- Applications: those that registered, and those with a metadata document that
-- someone has allowed.
CREATE TABLE oauth_clients (
    id            {{.Text}} PRIMARY KEY,
    name          TEXT NOT NULL,
    -- Separated by spaces.
    redirect_uris TEXT NOT NULL,
    -- The network that last registered it, for the limit on registrations.
    network       {{.Text}} NOT NULL,
    -- Whether it ever redeemed a code.
    used          BOOLEAN NOT NULL,
    seen_at       BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL
);
CREATE INDEX oauth_clients_unused ON oauth_clients (used, seen_at);
CREATE INDEX oauth_clients_network ON oauth_clients (network);

-- A consent, which becomes a credential when its code is redeemed.
CREATE TABLE oauth_codes (
    hash          BYTEA PRIMARY KEY,
    client_id     {{.Text}} NOT NULL,
    user_name     {{.Text}} NOT NULL REFERENCES users (name),
    label         TEXT NOT NULL,
    scopes        TEXT NOT NULL,
    read_only     BOOLEAN NOT NULL,
    lifetime_ms   BIGINT NOT NULL,
    -- Empty if the request named none.
    redirect_uri  TEXT NOT NULL,
    challenge     TEXT NOT NULL,
    -- Empty until it is redeemed.
    credential_id {{.Text}} NOT NULL,
    expires_at    BIGINT NOT NULL
);
CREATE INDEX oauth_codes_user ON oauth_codes (user_name);

-- A grant's first token and its latest stay. The others are known by their signature.
CREATE TABLE oauth_refresh_tokens (
    hash          BYTEA PRIMARY KEY,
    credential_id {{.Text}} NOT NULL REFERENCES credentials (id) ON DELETE CASCADE,
    -- Its place among the tokens of its credential.
    serial        BIGINT NOT NULL,
    client_id     {{.Text}} NOT NULL,
    used          BOOLEAN NOT NULL,
    -- The sealed answer to its first use, and the time until which it is given again.
    successor     BYTEA,
    grace_until   BIGINT NOT NULL
);
CREATE INDEX oauth_refresh_tokens_credential ON oauth_refresh_tokens (credential_id, serial);
CREATE INDEX oauth_refresh_tokens_grace ON oauth_refresh_tokens (grace_until) WHERE grace_until > 0;
