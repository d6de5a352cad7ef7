-- Set if an identity provider vouches for an earlier time than created_at.
ALTER TABLE credentials ADD COLUMN authenticated_at BIGINT;
