-- Part of the audit log's summary: the APPROVAL rows of each plan, by which a
-- retry finds what became of the plan that it repeats.
CREATE TABLE audit_plans (
    block   BIGINT NOT NULL,
    seq     BIGINT NOT NULL,
    plan_id {{.Text}} NOT NULL,
    PRIMARY KEY (block, seq)
);
CREATE INDEX audit_plans_plan ON audit_plans (plan_id);

-- The summary is built again, with those rows, and with user names in lower case.
DELETE FROM audit_blocks;
DELETE FROM audit_groups;
DELETE FROM audit_strays;

-- The people whose agents made calls that were deleted from the audit log.
CREATE TABLE deleted_callers (
    user_name {{.Text}} PRIMARY KEY
);
