-- A link to the web board, and then the sign-in that it became. It goes with the credential that vouched for it.
CREATE TABLE sign_ins (
    digest     bytea PRIMARY KEY,
    credential bytea NOT NULL REFERENCES credentials ON DELETE CASCADE,
    person     text NOT NULL REFERENCES sessions ON DELETE CASCADE,
    is_link    boolean NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sign_ins (credential);
CREATE INDEX ON sign_ins (person);
CREATE INDEX ON sign_ins (expires_at);
