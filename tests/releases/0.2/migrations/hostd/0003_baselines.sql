-- What git found in a checkout, a moment after some tasks were first shown to a session that works there.
CREATE TABLE snapshots (
    number   INTEGER PRIMARY KEY,
    taken_at REAL NOT NULL,
    shared   INTEGER NOT NULL,  -- another agent worked in the checkout
    dirty    TEXT  -- JSON, once git has answered
);
CREATE INDEX snapshots_taken ON snapshots (taken_at);

-- Where each task began. Its result names the files that have changed since.
CREATE TABLE baselines (
    id       TEXT NOT NULL,  -- the task's
    session  TEXT NOT NULL,
    claims   TEXT NOT NULL,  -- JSON: the keys that came with the task
    checkout TEXT NOT NULL,  -- JSON
    snapshot INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE,
    PRIMARY KEY (id, session)
);
CREATE INDEX baselines_short_id ON baselines (substr(id, -8));
CREATE INDEX baselines_snapshot ON baselines (snapshot);
