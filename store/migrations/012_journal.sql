-- The writes that ran, with what it takes to undo them. Every write adds a row
-- while it holds its locks, so each index here slows all of them.
CREATE TABLE journal (
    -- In this order, writes to the same data have committed.
    seq           {{.Serial}} PRIMARY KEY,
    -- Of the decision. A plan has a row for each try that came as far as its
    -- commit, and a random number tells those apart.
    audit_id      {{.Text}} NOT NULL,
    try           BIGINT NOT NULL,
    -- Empty if it was not held.
    plan_id       {{.Text}} NOT NULL,
    -- Empty for a person's write.
    credential_id {{.Text}} NOT NULL,
    -- Group names, separated by spaces.
    approvers     TEXT NOT NULL,
    in_store      BOOLEAN NOT NULL,
    state         TEXT NOT NULL,
    -- The outside system's id of the write's transaction, or of the undo's.
    txn           BYTEA,
    written_at    BIGINT NOT NULL,
    -- When the images go, or the row if it has none. 0 is never.
    expires_at    BIGINT NOT NULL,
    -- The audit id of the undo, and its person and time.
    undo_id       TEXT NOT NULL DEFAULT '',
    undone_by     TEXT NOT NULL DEFAULT '',
    undone_at     BIGINT NOT NULL DEFAULT 0,
    -- Sealed.
    brief         BYTEA NOT NULL,
    images        BYTEA
);
CREATE UNIQUE INDEX journal_audit ON journal (audit_id, try);
CREATE INDEX journal_plan ON journal (plan_id) WHERE plan_id <> '';
CREATE INDEX journal_credential ON journal (credential_id, written_at);
CREATE INDEX journal_expiry ON journal (expires_at) WHERE expires_at > 0;
