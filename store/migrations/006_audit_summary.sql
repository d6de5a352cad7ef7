-- Derived from the audit log in the background: see gateway/internal/trail.
-- A block is a run of audit rows, and is named by the seq of its first.

-- One row for each hour in which a block has rows.
CREATE TABLE audit_blocks (
    block    BIGINT NOT NULL,
    hour     BIGINT NOT NULL,
    last_seq BIGINT NOT NULL,
    calls    BIGINT NOT NULL,
    denials  BIGINT NOT NULL,
    PRIMARY KEY (block, hour)
);
CREATE INDEX audit_blocks_hour ON audit_blocks (hour, block);

-- The lines of a block that are alike. Each line is listed under the empty
-- table name, and again under each table that it touched.
CREATE TABLE audit_groups (
    table_name    {{.Text}} NOT NULL,
    block         BIGINT NOT NULL,
    part          BIGINT NOT NULL,
    hour          BIGINT NOT NULL,
    kind          {{.Text}} NOT NULL,
    user_name     {{.Text}} NOT NULL,
    credential_id {{.Text}} NOT NULL,
    tool          {{.Text}} NOT NULL,
    -- Each line's seq less the block's, as varints.
    members       BYTEA NOT NULL,
    PRIMARY KEY (table_name, block, part)
){{.Clustered}};
CREATE INDEX audit_groups_block ON audit_groups (block);

-- The rows of a call that are in a later block than its start.
CREATE TABLE audit_strays (
    seq      BIGINT NOT NULL,
    block    BIGINT NOT NULL,
    query_id {{.Text}} NOT NULL,
    PRIMARY KEY (block, seq)
);
CREATE INDEX audit_strays_call ON audit_strays (query_id);
