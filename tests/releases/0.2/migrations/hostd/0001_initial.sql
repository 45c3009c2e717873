CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE sessions (
    id      TEXT PRIMARY KEY,
    profile TEXT NOT NULL  -- JSON
);

CREATE TABLE inbox (
    place            INTEGER PRIMARY KEY,  -- in the order of arrival, which a restore's new numbers do not disturb
    session          TEXT NOT NULL,
    id               TEXT NOT NULL,
    epoch            INTEGER NOT NULL,
    seq              INTEGER NOT NULL,
    priority         TEXT NOT NULL,
    sent_at          REAL NOT NULL,
    expires_at       REAL,
    state            TEXT NOT NULL DEFAULT 'pending',  -- or delivered, dead, withdrawn
    evidence         TEXT,
    settled_at       REAL,
    unreported       INTEGER NOT NULL DEFAULT 0,
    leases           INTEGER NOT NULL DEFAULT 0,
    first_leased_at  REAL,
    leased_until     REAL NOT NULL DEFAULT 0,
    available_at     REAL NOT NULL DEFAULT 0,
    guidance         TEXT,  -- what the coordinator's signals mean, shown beside the envelope
    checksum         INTEGER NOT NULL,  -- of the envelope: SQLite does not notice damage inside a value
    envelope         TEXT NOT NULL,
    UNIQUE (session, id)
);
CREATE INDEX inbox_undelivered ON inbox (session) WHERE state <> 'delivered';
CREATE INDEX inbox_urgent ON inbox (session) WHERE state = 'pending' AND priority = 'now';
CREATE INDEX inbox_unreported ON inbox (settled_at) WHERE unreported;
CREATE INDEX inbox_settled ON inbox (settled_at) WHERE settled_at IS NOT NULL;
CREATE INDEX inbox_leased ON inbox (first_leased_at) WHERE state = 'pending' AND first_leased_at IS NOT NULL;

CREATE TABLE leases (
    token      TEXT PRIMARY KEY,
    session    TEXT NOT NULL,
    id         TEXT NOT NULL,
    expires_at REAL NOT NULL,
    FOREIGN KEY (session, id) REFERENCES inbox (session, id) ON DELETE CASCADE
);
CREATE INDEX leases_message ON leases (session, id);

-- Reminders for a session. They are not messages, and are shown once.
CREATE TABLE notes (
    session TEXT NOT NULL,
    text    TEXT NOT NULL,
    wakes   INTEGER NOT NULL,
    PRIMARY KEY (session, text)
);

CREATE TABLE outbox (
    number    INTEGER PRIMARY KEY AUTOINCREMENT,
    id        TEXT NOT NULL UNIQUE,
    session   TEXT NOT NULL,
    key       TEXT,
    fingerprint BLOB NOT NULL,
    queued_at REAL NOT NULL,
    -- Or, until the coordinator has been told, withdrawn. A row that ended here stays, as refused or cancelled.
    state     TEXT NOT NULL DEFAULT 'queued',
    reason    TEXT,
    item      TEXT NOT NULL  -- JSON
);
CREATE INDEX outbox_withdrawn ON outbox (number) WHERE state = 'withdrawn';
CREATE INDEX outbox_ended ON outbox (queued_at) WHERE state IN ('refused', 'cancelled');
CREATE INDEX outbox_key ON outbox (session, key) WHERE key IS NOT NULL;

-- What each transcript has been found to hold, after an fsync. A replay is recognised by it,
-- without reading the transcript again.
CREATE TABLE sightings (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    start   INTEGER NOT NULL,
    length  INTEGER NOT NULL,
    digest  TEXT NOT NULL,
    seen_at REAL NOT NULL,
    PRIMARY KEY (session, id, start, length, digest)
) WITHOUT ROWID;

CREATE TABLE bookmarks (
    session TEXT PRIMARY KEY,
    path    TEXT NOT NULL,
    inode   TEXT NOT NULL,
    reached INTEGER NOT NULL,
    mark    TEXT NOT NULL,
    thinned_until REAL NOT NULL DEFAULT 0,  -- sightings of mail that was sent before this may have been dropped
    has_old_mail  INTEGER NOT NULL DEFAULT 0  -- some has come since, so the transcript must be read from its start
);

-- Deliveries that came after their transcript had shown something of them, until the next check. That
-- looks only at these and at what it has just sighted, so a backlog makes it no slower.
CREATE TABLE replays (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    PRIMARY KEY (session, id),
    FOREIGN KEY (session, id) REFERENCES inbox (session, id) ON DELETE CASCADE
) WITHOUT ROWID;
CREATE TRIGGER replayed AFTER INSERT ON inbox BEGIN
    INSERT OR IGNORE INTO replays SELECT session, id FROM sightings WHERE session = new.session AND id = new.id;
    UPDATE bookmarks SET has_old_mail = 1 WHERE session = new.session AND new.sent_at < thinned_until;
END;
CREATE TRIGGER revived AFTER UPDATE OF state ON inbox WHEN new.state = 'pending' BEGIN
    INSERT OR IGNORE INTO replays SELECT session, id FROM sightings WHERE session = new.session AND id = new.id;
    UPDATE bookmarks SET has_old_mail = 1 WHERE session = new.session AND new.sent_at < thinned_until;
END;
