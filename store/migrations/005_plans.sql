-- Where a credential first received untrusted text, until a person clears it.
ALTER TABLE credentials ADD COLUMN contained_by TEXT NOT NULL DEFAULT '';

-- The last number that a credential's mask tokens of one name took.
CREATE TABLE vault_counters (
    credential_id {{.Text}} NOT NULL REFERENCES credentials (id) ON DELETE CASCADE,
    label         {{.Text}} NOT NULL,
    last          BIGINT NOT NULL,
    PRIMARY KEY (credential_id, label)
);

CREATE TABLE vault_entries (
    credential_id {{.Text}} NOT NULL REFERENCES credentials (id) ON DELETE CASCADE,
    -- A session's id, a stdio process's, or empty for the credential's own vault.
    vault         {{.Text}} NOT NULL,
    -- A MAC of the value.
    value_key     BYTEA NOT NULL,
    token         {{.Text}} NOT NULL,
    -- Sealed.
    value         BYTEA NOT NULL,
    lookup        BOOLEAN NOT NULL,
    expires_at    BIGINT NOT NULL,
    PRIMARY KEY (credential_id, vault, value_key),
    UNIQUE (credential_id, token)
);
CREATE INDEX vault_entries_expiry ON vault_entries (expires_at);

-- Calls that wait, or waited, for a person.
CREATE TABLE plans (
    id            {{.Text}} PRIMARY KEY,
    credential_id {{.Text}} NOT NULL REFERENCES credentials (id),
    tool          TEXT NOT NULL,
    -- Shared with the audit rows of the call.
    query_id      TEXT NOT NULL,
    -- A MAC of the call, by which a retry finds its plan.
    call_key      BYTEA NOT NULL,
    -- Group names, with a space before and after each.
    approvers     TEXT NOT NULL,
    state         {{.Text}} NOT NULL,
    -- Sealed: what is asked, the call that does it, and how it ended.
    brief         BYTEA NOT NULL,
    content       BYTEA NOT NULL,
    outcome       BYTEA,
    decided_by    TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL,
    -- 0 until it has ended.
    ended_at      BIGINT NOT NULL,
    -- Who runs it against an outside system, and how long they are trusted to be alive.
    claim         TEXT NOT NULL,
    lease_until   BIGINT NOT NULL,
    -- When to try the webhook next, or 0 once it is delivered.
    notify_at     BIGINT NOT NULL,
    notify_tries  BIGINT NOT NULL
);
CREATE INDEX plans_call ON plans (call_key);
CREATE INDEX plans_open ON plans (credential_id) WHERE ended_at = 0;
CREATE INDEX plans_ended ON plans (ended_at);
