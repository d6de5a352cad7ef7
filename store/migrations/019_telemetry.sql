-- The OpenTelemetry trace of the row's call, as 32 hex digits, or empty.
ALTER TABLE audit ADD COLUMN trace_id TEXT NOT NULL DEFAULT '';

-- How far the audit log has been sent as OTLP logs. The one row is made by the first
-- server that sends, and while it exists no audit row after the cursor is deleted.
CREATE TABLE audit_cursor (
    id           INTEGER PRIMARY KEY CHECK (id = 1),
    -- The id of the last row that the collector took, or '0'.
    sent_through {{.Text}} NOT NULL,
    -- The one process that may send, until its lease ends.
    sender       TEXT NOT NULL,
    lease_until  BIGINT NOT NULL
);
