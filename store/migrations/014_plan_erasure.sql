-- The records whose values a plan has, so that erasing one finds it.
CREATE TABLE plan_records (
    record_id {{.Text}} NOT NULL,
    plan_id   {{.Text}} NOT NULL REFERENCES plans (id) ON DELETE CASCADE,
    PRIMARY KEY (record_id, plan_id)
);
CREATE INDEX plan_records_plan ON plan_records (plan_id);

-- The plans that have yet to be emptied, after a write that erased.
CREATE TABLE plans_to_erase (
    plan_id   {{.Text}} PRIMARY KEY,
    -- It is the plan of that write.
    is_eraser BOOLEAN NOT NULL
);
