ALTER TABLE users ADD COLUMN passkey_alone BOOLEAN NOT NULL DEFAULT FALSE;

CREATE TABLE totp_secrets (
    user_name {{.Text}} PRIMARY KEY REFERENCES users (name),
    -- Sealed.
    secret    BYTEA NOT NULL,
    -- The newest time step whose code was accepted.
    last_step BIGINT NOT NULL
);

-- The unused recovery codes, each under a MAC.
CREATE TABLE recovery_codes (
    user_name {{.Text}} NOT NULL REFERENCES users (name),
    hash      BYTEA NOT NULL,
    PRIMARY KEY (user_name, hash)
);

CREATE TABLE passkeys (
    id            {{.Text}} PRIMARY KEY,
    user_name     {{.Text}} NOT NULL REFERENCES users (name),
    credential_id BYTEA NOT NULL UNIQUE,
    -- The WebAuthn credential record, as JSON.
    record        TEXT NOT NULL,
    label         TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    -- 0 until it is used.
    used_at       BIGINT NOT NULL
);
CREATE INDEX passkeys_user ON passkeys (user_name);

-- Short-lived secrets that work once, as SHA-256.
CREATE TABLE sign_in_tickets (
    hash       BYTEA PRIMARY KEY,
    kind       TEXT NOT NULL,
    -- Empty in a link for the first administrator.
    user_name  {{.Text}} NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sign_in_tickets_user ON sign_in_tickets (user_name, kind);

CREATE TABLE external_identities (
    issuer    {{.Text}} NOT NULL,
    subject   {{.Text}} NOT NULL,
    user_name {{.Text}} NOT NULL UNIQUE REFERENCES users (name),
    -- Set by offboarding. The row stays, or the identity could start afresh
    -- under another name.
    ended     BOOLEAN NOT NULL,
    PRIMARY KEY (issuer, subject)
);

-- Partial, so that the rows of tool calls add nothing to it.
CREATE INDEX audit_security ON audit (user_name, seq) WHERE event_type = 'SECURITY';
