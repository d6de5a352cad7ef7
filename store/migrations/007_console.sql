-- Set if an identity provider vouches for an earlier time than created_at.
ALTER TABLE credentials ADD COLUMN authenticated_at BIGINT;
-- 0 until a use is seen.
ALTER TABLE credentials ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;

-- The console's forms that are running, or have changed something.
CREATE TABLE sent_forms (
    -- Stands for who sent what. It can't be tried against guesses without the form's id.
    hash       BYTEA PRIMARY KEY,
    form_hash  BYTEA NOT NULL,
    -- Sealed. NULL while the form runs.
    outcome    BYTEA,
    sent_at    BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sent_forms_form ON sent_forms (form_hash);

-- Pages that answered a form, and forms that wait for a sign-in.
CREATE TABLE saved_pages (
    -- SHA-256 of the id in the page's address.
    hash        BYTEA PRIMARY KEY,
    -- Only the newest pages of one quota are kept.
    quota       {{.Text}} NOT NULL,
    -- Sealed.
    content     BYTEA NOT NULL,
    -- Microseconds, so that pages saved in a burst still have an order.
    saved_at_us BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL
);
CREATE INDEX saved_pages_quota ON saved_pages (quota, saved_at_us);
