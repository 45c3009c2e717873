-- A change to a claim reads only the claims that it may overlap, and reaches hosts as that change alone.

CREATE FUNCTION claim_stem(key text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT lower(substring(key COLLATE "C" FROM '^[ -)+->@-~]*'))
$$;
COMMENT ON FUNCTION claim_stem IS
    'A key up to its first wildcard or character outside ASCII. If two overlap, one''s stem starts with the other''s.';

ALTER TABLE claims
    ADD COLUMN stem text COLLATE "C" GENERATED ALWAYS AS (claim_stem(key)) STORED,
    ADD COLUMN review_up double precision NOT NULL DEFAULT 0;
COMMENT ON COLUMN claims.review_up IS 'with no ttl: the earliest time at which it can run out';

DROP INDEX claims_owner_idx;
CREATE INDEX claims_owner_idx ON claims (owner, key);
CREATE INDEX claims_stem_idx ON claims (scope, stem) WHERE scope <> '';
CREATE INDEX claims_fence_idx ON claims (fence);
CREATE INDEX claims_review_up_idx ON claims (review_up) WHERE ttl IS NULL;
CREATE INDEX claims_end_idx ON claims ((timezone('UTC', renewed_at) + ttl * interval '1 second')) WHERE ttl IS NOT NULL;

ALTER TABLE claim_scopes ADD COLUMN version bigint NOT NULL DEFAULT 0;
COMMENT ON COLUMN claim_scopes.version IS 'counts the changes to a workspace''s path claims';

CREATE TABLE claim_changes (
    scope   text NOT NULL,
    key     text NOT NULL,
    version bigint NOT NULL,
    at_up   double precision NOT NULL DEFAULT uptime(),
    PRIMARY KEY (scope, key)
);
COMMENT ON TABLE claim_changes IS 'The path claims that have lately been granted, changed or dropped, for the streams.';
CREATE INDEX claim_changes_version_idx ON claim_changes (scope, version);
CREATE INDEX claim_changes_at_up_idx ON claim_changes (at_up);

-- For the workspaces of a host's sessions, and for the pages of a workspace's board.
CREATE INDEX sessions_host_idx ON sessions (host, workspace) WHERE standing <> 'ended';
DROP INDEX sessions_workspace_idx;
CREATE INDEX sessions_workspace_idx ON sessions (workspace, id);
