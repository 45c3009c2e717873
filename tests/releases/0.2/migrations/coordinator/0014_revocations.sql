CREATE TABLE revocations (
    digest bytea PRIMARY KEY,
    at     timestamptz NOT NULL
);
COMMENT ON TABLE revocations IS 'Withdrawn credentials, invitations and sign-ins. Each coordinator keeps a copy on its own disk.';
COMMENT ON COLUMN revocations.at IS 'it is refused from then on';

CREATE TABLE claim_waits (
    call    uuid PRIMARY KEY,
    session text NOT NULL,
    key     text NOT NULL,
    holder  text NOT NULL,
    since   timestamptz NOT NULL DEFAULT clock_timestamp(),
    until   timestamptz NOT NULL
);
CREATE INDEX ON claim_waits (session);
COMMENT ON TABLE claim_waits IS 'Which agent is blocked on whose claim, so that any replica can see a deadlock.';
