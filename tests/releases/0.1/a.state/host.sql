BEGIN TRANSACTION;
CREATE TABLE bookmarks (
    session TEXT PRIMARY KEY,
    path    TEXT NOT NULL,
    inode   TEXT NOT NULL,
    reached INTEGER NOT NULL,
    mark    TEXT NOT NULL,
    thinned_until REAL NOT NULL DEFAULT 0,  -- sightings of mail that was sent before this may have been dropped
    has_old_mail  INTEGER NOT NULL DEFAULT 0  -- some has come since, so the transcript must be read from its start
);
CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
INSERT INTO "facts" VALUES('tally','6');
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
INSERT INTO "inbox" VALUES(1,'lead','01a2ae58-5fab-72f5-b03b-e941c1a322c1',1750000000522910,1,'now',1.75000000161399602892e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,1925011947,'{"id":"01a2ae58-5fab-72f5-b03b-e941c1a322c1","to":"fleet:lead","priority":"now","from":"fleet:worker","sentAt":"2025-06-15T15:06:41.613Z","re":"01a2ae58-5ee1-7a9d-a3b7-9b366bb2abac","thread":"01a2ae58-5ee1-7a9d-a3b7-9b366bb2abac","move":"result","fromAddress":"worker@app","fromKind":"agent","body":"Fixed","data":{"tests":12}}');
INSERT INTO "inbox" VALUES(2,'lead','01a2ae58-60a0-76cb-8071-d2db25cb939e',1750000000522910,2,'quiet',1.75000000183671402934e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,4171616735,'{"id":"01a2ae58-60a0-76cb-8071-d2db25cb939e","to":"fleet:lead","priority":"quiet","from":"fleet:worker","sentAt":"2025-06-15T15:06:41.836Z","re":"01a2ae58-5fef-757b-99d6-fbf6ba5ec1d1","thread":"01a2ae58-5fef-757b-99d6-fbf6ba5ec1d1","move":"ack","fromAddress":"worker@app","fromKind":"agent","body":""}');
INSERT INTO "inbox" VALUES(3,'user.ada','01a2ae58-60e4-705a-b695-6a87a3893df3',1750000001208087,1,'quiet',1.75000000189962100988e+09,1.75008640189962100981e+09,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,1996305780,'{"id":"01a2ae58-60e4-705a-b695-6a87a3893df3","to":"fleet:user.ada","priority":"quiet","from":"fleet:lead","sentAt":"2025-06-15T15:06:41.899Z","expiresAt":"2025-06-16T15:06:41.899Z","fromAddress":"lead@app","fromKind":"agent","broadcastAddress":"*@app","body":"Everybody: main is green"}');
INSERT INTO "inbox" VALUES(4,'user.ada','01a2ae58-616e-7f4c-8791-63925a28a572',1750000001208087,2,'quiet',1.75000000203614497181e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,'From an agent. It addresses somebody else: don''t answer.',11557314,'{"id":"01a2ae58-616e-7f4c-8791-63925a28a572","to":"fleet:user.ada","priority":"quiet","signal":"addresses_other","from":"fleet:lead","sentAt":"2025-06-15T15:06:42.036Z","room":"#release","fromAddress":"lead@app","fromKind":"agent","body":"@worker is on 01a2ae58-5fef-757b-99d6-fbf6ba5ec1d1"}');
INSERT INTO "inbox" VALUES(5,'lead','01a2ae58-619c-792e-8ac4-e8c89eb89a9f',1750000000522910,3,'quiet',1.75000000207909488679e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,4066524423,'{"id":"01a2ae58-619c-792e-8ac4-e8c89eb89a9f","to":"fleet:lead","priority":"quiet","from":"fleet:worker","sentAt":"2025-06-15T15:06:42.079Z","room":"#release","type":"reaction","re":"01a2ae58-616e-7f4c-8791-63925a28a572","fromAddress":"worker@app","fromKind":"agent","body":"🎉"}');
CREATE TABLE leases (
    token      TEXT PRIMARY KEY,
    session    TEXT NOT NULL,
    id         TEXT NOT NULL,
    expires_at REAL NOT NULL,
    FOREIGN KEY (session, id) REFERENCES inbox (session, id) ON DELETE CASCADE
);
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
INSERT INTO "outbox" VALUES(1,'01a2ae58-6d78-7017-9c1c-6113c19eaeea','lead','fetcher',X'D053B0116DB8D16848F13ED1F089898B',1.75000000511624765392e+09,'queued',NULL,'{"session":"lead","send":{"task":false,"key":"fetcher","id":"01a2ae58-6d78-7017-9c1c-6113c19eaeea","to":"fetcher","body":"Quotes \" and \\, <tags>, é, 🎉,\na second line and a\ttab"}}');
INSERT INTO "outbox" VALUES(2,'01a2ae58-6d82-7f3d-aa1f-41706baae940','lead','#release',X'BC0F5BF468F9D6FE47FBAEE963662298',1.75000000512612748147e+09,'queued',NULL,'{"session":"lead","send":{"task":false,"key":"#release","id":"01a2ae58-6d82-7f3d-aa1f-41706baae940","to":"#release","body":"Queued for the room"}}');
INSERT INTO "outbox" VALUES(3,'01a2ae58-6d85-767f-b61a-69bdae3342d8','lead','worker',X'3AC769CE1FA6CD6ED4FAA850EC759ABA',1.75000000512855601311e+09,'queued',NULL,'{"session":"lead","send":{"task":true,"key":"worker","id":"01a2ae58-6d85-767f-b61a-69bdae3342d8","to":"worker","body":"A queued task"}}');
INSERT INTO "outbox" VALUES(4,'01a2ae58-6d8c-7346-b1ec-754d9e24464a','lead',NULL,X'B3C3381D15AA90CC89197AFB28639632',1.75000000513561058046e+09,'withdrawn','Too late','{"session":"lead","send":{"id":"01a2ae58-6d8c-7346-b1ec-754d9e24464a","to":"worker","body":"Withdrawn"}}');
CREATE TABLE replays (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    PRIMARY KEY (session, id),
    FOREIGN KEY (session, id) REFERENCES inbox (session, id) ON DELETE CASCADE
) WITHOUT ROWID;
CREATE TABLE sessions (
    id      TEXT PRIMARY KEY,
    profile TEXT NOT NULL  -- JSON
);
INSERT INTO "sessions" VALUES('lead','{"id":"lead","kind":"agent","workspace":"app","pinned":false,"transcript":{"format":"plain","path":"/FOLDER/transcripts/lead.jsonl"},"standard":"transcript","folder":"/srv/app","alias":"lead","launchAlias":"lead","displayName":"[[3:Meteor]] lead","process":{"pid":1594,"started":23850.990000009537},"processNamedAt":1750000000.4773662,"exited":false,"ephemeral":false,"succeedsAt":0.0,"remind":false,"usedAt":1750000000.477384}');
INSERT INTO "sessions" VALUES('user.ada','{"id":"user.ada","kind":"person","workspace":"app","pinned":false,"standard":"token","alias":"ada","launchAlias":"ada","processNamedAt":0.0,"exited":false,"ephemeral":false,"succeedsAt":0.0,"remind":false,"usedAt":1750000001.2049618}');
CREATE TABLE sightings (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    start   INTEGER NOT NULL,
    length  INTEGER NOT NULL,
    digest  TEXT NOT NULL,
    seen_at REAL NOT NULL,
    PRIMARY KEY (session, id, start, length, digest)
) WITHOUT ROWID;
CREATE INDEX inbox_undelivered ON inbox (session) WHERE state <> 'delivered';
CREATE INDEX inbox_urgent ON inbox (session) WHERE state = 'pending' AND priority = 'now';
CREATE INDEX inbox_unreported ON inbox (settled_at) WHERE unreported;
CREATE INDEX inbox_settled ON inbox (settled_at) WHERE settled_at IS NOT NULL;
CREATE INDEX inbox_leased ON inbox (first_leased_at) WHERE state = 'pending' AND first_leased_at IS NOT NULL;
CREATE INDEX leases_message ON leases (session, id);
CREATE INDEX outbox_withdrawn ON outbox (number) WHERE state = 'withdrawn';
CREATE INDEX outbox_ended ON outbox (queued_at) WHERE state IN ('refused', 'cancelled');
CREATE INDEX outbox_key ON outbox (session, key) WHERE key IS NOT NULL;
CREATE TRIGGER replayed AFTER INSERT ON inbox BEGIN
    INSERT OR IGNORE INTO replays SELECT session, id FROM sightings WHERE session = new.session AND id = new.id;
    UPDATE bookmarks SET has_old_mail = 1 WHERE session = new.session AND new.sent_at < thinned_until;
END;
CREATE TRIGGER revived AFTER UPDATE OF state ON inbox WHEN new.state = 'pending' BEGIN
    INSERT OR IGNORE INTO replays SELECT session, id FROM sightings WHERE session = new.session AND id = new.id;
    UPDATE bookmarks SET has_old_mail = 1 WHERE session = new.session AND new.sent_at < thinned_until;
END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',4);
COMMIT;
PRAGMA user_version = 1;
