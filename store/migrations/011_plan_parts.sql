-- What is too large for a plan's content: the rows of its effect, and the evidence
-- that its run checks. Parts may be stored before their plan, so no key ties them to it.
CREATE TABLE plan_parts (
    -- A ULID, shared by the parts of one effect.
    parts_id {{.Text}} NOT NULL,
    kind     {{.Text}} NOT NULL,
    -- How many rows, or bytes of evidence, come before this part.
    start    BIGINT NOT NULL,
    -- Sealed.
    content  BYTEA NOT NULL,
    PRIMARY KEY (parts_id, kind, start)
);

-- Empty for a plan without parts.
ALTER TABLE plans ADD COLUMN parts_id {{.Text}} NOT NULL DEFAULT '';
CREATE INDEX plans_parts ON plans (parts_id);

-- Whose trial gave the effect, and how long a trial that has begun keeps others out.
ALTER TABLE plans ADD COLUMN tried_by TEXT NOT NULL DEFAULT '';
ALTER TABLE plans ADD COLUMN trial_until BIGINT NOT NULL DEFAULT 0;

-- An approval has found that the effect is out of date.
ALTER TABLE plans ADD COLUMN conflicted BOOLEAN NOT NULL DEFAULT FALSE;
