-- Who made each write of business records.
CREATE TABLE business_writes (
    id            {{.Text}} PRIMARY KEY,
    audit_id      TEXT NOT NULL,
    user_name     TEXT NOT NULL,
    -- Empty for a person's own write.
    credential_id TEXT NOT NULL,
    approver      TEXT NOT NULL,
    model         TEXT NOT NULL,
    command       TEXT NOT NULL,
    -- The audit id of the write that this one takes back.
    undoes        TEXT NOT NULL,
    -- undoable, undone, erased or final.
    state         TEXT NOT NULL,
    -- The serial of the tables' layout, which tells the upgrades that came later.
    layout        BIGINT NOT NULL,
    created_at    BIGINT NOT NULL
);

-- What one write did to one record and its lines.
CREATE TABLE business_history (
    record_id {{.Text}} NOT NULL,
    -- The version that the write gave the record.
    version   BIGINT NOT NULL,
    model     TEXT NOT NULL,
    write_id  {{.Text}} NOT NULL,
    verb      TEXT NOT NULL,
    -- Sealed: the values before and after. NULL once they are erased.
    images    BYTEA,
    PRIMARY KEY (record_id, version)
);
CREATE INDEX business_history_write ON business_history (write_id);

-- The write whose answer a key replays. It is empty for keys that are older than the history.
ALTER TABLE business_keys ADD COLUMN write_id {{.Text}} NOT NULL DEFAULT '';
CREATE INDEX business_keys_write ON business_keys (write_id);
