-- Set if an identity provider vouches for an earlier time than created_at.
ALTER TABLE credentials ADD COLUMN authenticated_at BIGINT;
-- 0 until a use is seen.
ALTER TABLE credentials ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;

-- The console's forms that are running, or have changed something.
CREATE TABLE sent_forms (
    -- SHA-256 of who sent what.
    hash       BYTEA PRIMARY KEY,
    form_id    {{.Text}} NOT NULL,
    -- Sealed. NULL while the form runs.
    outcome    BYTEA,
    sent_at    BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sent_forms_form ON sent_forms (form_id);

-- Pages that answered a form, and forms that wait for a sign-in.
CREATE TABLE saved_pages (
    -- SHA-256 of the id in the page's address.
    hash        BYTEA PRIMARY KEY,
    -- Empty before a sign-in.
    user_name   {{.Text}} NOT NULL,
    -- Sealed.
    content     BYTEA NOT NULL,
    -- Microseconds, so that pages saved in a burst still have an order.
    saved_at_us BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL
);
CREATE INDEX saved_pages_user ON saved_pages (user_name, saved_at_us);
