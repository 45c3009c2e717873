-- One for each name: a new invitation withdraws the last.
CREATE TABLE invitations (
    host       text PRIMARY KEY,
    digest     bytea NOT NULL UNIQUE,
    expires_at timestamptz NOT NULL,
    used_for   bytea  -- the credential that it was exchanged for, so that a retry is recognised
);

-- The private CA. It is here, and in no file, so that every replica and every backup has it.
CREATE TABLE authority (
    singleton   boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    certificate text NOT NULL,
    private_key text NOT NULL
);

-- Each run of a daemon. Two of one host whose lives overlap are clones.
CREATE TABLE daemons (
    number     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    host       text NOT NULL REFERENCES hosts,
    ticket     text NOT NULL,
    peer       text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT clock(),
    seen_at    timestamptz NOT NULL DEFAULT clock(),
    run        text NOT NULL DEFAULT ''  -- the run() that gave out the ticket. Any other may have lost reports
);
CREATE INDEX ON daemons (host);
