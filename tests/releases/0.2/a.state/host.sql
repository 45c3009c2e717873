BEGIN TRANSACTION;
CREATE TABLE baselines (
    id       TEXT NOT NULL,  -- the task's
    session  TEXT NOT NULL,
    claims   TEXT NOT NULL,  -- JSON: the keys that came with the task
    checkout TEXT NOT NULL,  -- JSON
    snapshot INTEGER NOT NULL REFERENCES snapshots ON DELETE CASCADE,
    PRIMARY KEY (id, session)
);
CREATE TABLE bookmarks (
    session TEXT PRIMARY KEY,
    path    TEXT NOT NULL,
    inode   TEXT NOT NULL,
    reached INTEGER NOT NULL,
    mark    TEXT NOT NULL,
    thinned_until REAL NOT NULL DEFAULT 0,  -- sightings of mail that was sent before this may have been dropped
    has_old_mail  INTEGER NOT NULL DEFAULT 0  -- some has come since, so the transcript must be read from its start
);
CREATE TABLE claims (
    workspace TEXT NOT NULL,
    key       TEXT NOT NULL,
    claim     TEXT NOT NULL,
    PRIMARY KEY (workspace, key)
) WITHOUT ROWID;
INSERT INTO "claims" VALUES('app','path:docs/**','{"key":"path:docs/**","workspace":"app","owner":"fleet:lead","ownerAlias":"lead@app","host":"a","folder":"/srv/app","fence":1750000001252971,"claimedAt":"2025-06-15T15:06:41.252969Z","expiresAt":"2025-06-15T15:38:10.747570Z"}');
INSERT INTO "claims" VALUES('app','path:src/**','{"key":"path:src/**","workspace":"app","owner":"fleet:worker","ownerAlias":"worker@app","host":"b","folder":"/srv/app","fence":1750000001525082,"claimedAt":"2025-06-15T15:06:41.525019Z","expiresAt":"2025-06-15T15:38:11.144215Z"}');
CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
INSERT INTO "facts" VALUES('tally','6');
INSERT INTO "facts" VALUES('agenda user.ada','{"at":1750000002.8267167,"agenda":{"needsMe":[],"waitingFor":[],"claims":[],"rooms":["#outside","#release"],"linkedRooms":["#outside"],"more":false,"attention":[{"id":"cc4c0ca0b19e6084","kind":"held","who":"ping@app","address":"fleet:ping","what":"and pong@app answer each other too fast, so their mail is held","since":"2025-06-15T15:06:42.792308Z","guard":{"guard":"pair","sessions":["ping@app","pong@app"],"held":2,"until":"2025-06-16T15:06:42.792308Z"},"actions":["guard_release","dismiss"],"advice":"roger guard release ping@app --other pong@app"},{"id":"cc16cab27bf0d541","kind":"held","who":"plain@app","address":"fleet:plain","what":"and tester@app answer each other too fast, so their mail is held","since":"2025-06-15T15:06:42.418896Z","guard":{"guard":"pair","sessions":["plain@app","tester@app"],"held":2,"until":"2025-06-16T15:06:42.418896Z"},"actions":["guard_release","dismiss"],"advice":"roger guard release plain@app --other tester@app"}]},"moves":[]}');
INSERT INTO "facts" VALUES('claims','{"workspaces":["app"],"at":1750000007.1139545}');
INSERT INTO "facts" VALUES('ticket','e271cac7406a67b8d18c9568');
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
    envelope         TEXT NOT NULL, files TEXT,
    UNIQUE (session, id)
);
INSERT INTO "inbox" VALUES(1,'lead','01a2cc70-b152-7d9d-9a7d-39ab615fdd50',1750000000739404,1,'normal',1.750000001482503891e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,'Attached: /FOLDER/a.state/roger-attachments/d367a494a1f42c203ab4.log',2979637872,'{"id":"01a2cc70-b152-7d9d-9a7d-39ab615fdd50","to":"fleet:lead","from":"fleet:worker","sentAt":"2025-06-15T15:06:41.482Z","re":"01a2cc70-b0af-7ad3-9ec3-00d9508ad6ec","thread":"01a2cc70-b0af-7ad3-9ec3-00d9508ad6ec","move":"result","fromAddress":"worker@app","fromKind":"agent","body":"Fixed","data":{"tests":12},"attachments":[{"name":"tests.log","size":10,"sha256":"d367a494a1f42c203ab4f4e02edb39df73e9ce42729a079f1dd3200e341b42a5"}]}','fetched');
INSERT INTO "inbox" VALUES(2,'lead','01a2cc70-b1cd-7b33-9284-f7c7ed859795',1750000000739404,2,'quiet',1.75000000157672500611e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,4154225596,'{"id":"01a2cc70-b1cd-7b33-9284-f7c7ed859795","to":"fleet:lead","priority":"quiet","from":"fleet:worker","sentAt":"2025-06-15T15:06:41.576Z","re":"01a2cc70-b18f-713f-ad05-c6a1e47f4457","thread":"01a2cc70-b18f-713f-ad05-c6a1e47f4457","move":"ack","fromAddress":"worker@app","fromKind":"agent","body":""}',NULL);
INSERT INTO "inbox" VALUES(3,'user.ada','01a2cc70-b211-7c10-9faa-ac435bc74e1c',1750000001071946,1,'quiet',1.75000000164367294306e+09,1.75008640164367294312e+09,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,2689418018,'{"id":"01a2cc70-b211-7c10-9faa-ac435bc74e1c","to":"fleet:user.ada","priority":"quiet","from":"fleet:lead","sentAt":"2025-06-15T15:06:41.643Z","expiresAt":"2025-06-16T15:06:41.643Z","fromAddress":"lead@app","fromKind":"agent","broadcastAddress":"*@app","body":"Everybody: main is green"}',NULL);
INSERT INTO "inbox" VALUES(4,'lead','01a2cc70-b2e5-767a-b1af-fa59c9c14311',1750000000739404,3,'normal',1.75000000189411807063e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,2179903823,'{"id":"01a2cc70-b2e5-767a-b1af-fa59c9c14311","to":"fleet:lead","from":"fleet:builder","sentAt":"2025-06-15T15:06:41.894Z","re":"01a2cc70-b273-73c8-bcae-6a50bf3e09e4","thread":"01a2cc70-b273-73c8-bcae-6a50bf3e09e4","move":"result","fromAddress":"builder@app","fromKind":"agent","git":{"branch":"main","commit":"87a99378317eadf9642da6568d8c7f872d2a54db","pushed":false,"dirty":true,"changed":1,"files":["a.py"]},"body":"Built"}',NULL);
INSERT INTO "inbox" VALUES(5,'user.ada','01a2cc70-b3f3-7dcf-88d9-dc728fd5a4de',1750000001071946,2,'quiet',1.75000000212938690183e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,'From an agent. It addresses somebody else: don''t answer.',2909195833,'{"id":"01a2cc70-b3f3-7dcf-88d9-dc728fd5a4de","to":"fleet:user.ada","priority":"quiet","signal":"addresses_other","from":"fleet:lead","sentAt":"2025-06-15T15:06:42.129Z","room":"#release","fromAddress":"lead@app","fromKind":"agent","body":"@worker is on 01a2cc70-b18f-713f-ad05-c6a1e47f4457"}',NULL);
INSERT INTO "inbox" VALUES(6,'lead','01a2cc70-b425-788a-b059-22fe8ea8c869',1750000000739404,4,'quiet',1.75000000216954493519e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,165842769,'{"id":"01a2cc70-b425-788a-b059-22fe8ea8c869","to":"fleet:lead","priority":"quiet","from":"fleet:worker","sentAt":"2025-06-15T15:06:42.169Z","room":"#release","type":"reaction","re":"01a2cc70-b3f3-7dcf-88d9-dc728fd5a4de","fromAddress":"worker@app","fromKind":"agent","body":"🎉"}',NULL);
INSERT INTO "inbox" VALUES(7,'user.ada','01a2cc70-b563-7347-b6e2-a316a900f274',1750000001071946,3,'normal',1.75000000248920392987e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,3780418684,'{"id":"01a2cc70-b563-7347-b6e2-a316a900f274","to":"fleet:user.ada","from":"fleet:roger","sentAt":"2025-06-15T15:06:42.489Z","type":"notice","fromAddress":"roger@fleet","fromKind":"script","body":"Mail between plain@app and tester@app is held for 23 h: they answer each other too fast. `roger guard release plain@app --other tester@app` lets it go on now.","data":{"notice":"held","ids":["01a2cc70-b515-7a58-96cf-04717d97776b","01a2cc70-b52d-7a08-9172-fb270a3bd769"]}}',NULL);
INSERT INTO "inbox" VALUES(8,'user.ada','01a2cc70-b6b0-7b79-bcb6-51d98642a93d',1750000001071946,4,'normal',1.75000000282184600824e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,2020212242,'{"id":"01a2cc70-b6b0-7b79-bcb6-51d98642a93d","to":"fleet:user.ada","from":"fleet:roger","sentAt":"2025-06-15T15:06:42.821Z","type":"notice","fromAddress":"roger@fleet","fromKind":"script","body":"Mail between ping@app and pong@app is held for 23 h: they answer each other too fast. `roger guard release ping@app --other pong@app` lets it go on now.","data":{"notice":"held","ids":["01a2cc70-b68b-737e-aab1-2a03672d5840","01a2cc70-b697-7fb0-b877-c9adaf3609e5"]}}',NULL);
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
INSERT INTO "outbox" VALUES(1,'01a2cc70-c838-72d6-a373-dd509d35cd05','lead','fetcher',X'D053B0116DB8D16848F13ED1F089898B',1.75000000731203079226e+09,'queued',NULL,'{"session":"lead","send":{"task":false,"key":"fetcher","id":"01a2cc70-c838-72d6-a373-dd509d35cd05","to":"fetcher","body":"Quotes \" and \\, <tags>, é, 🎉,\na second line and a\ttab"}}');
INSERT INTO "outbox" VALUES(2,'01a2cc70-c83b-7976-b71c-278f9e8979e8','lead','#release',X'BC0F5BF468F9D6FE47FBAEE963662298',1.75000000731394505498e+09,'queued',NULL,'{"session":"lead","send":{"task":false,"key":"#release","id":"01a2cc70-c83b-7976-b71c-278f9e8979e8","to":"#release","body":"Queued for the room"}}');
INSERT INTO "outbox" VALUES(3,'01a2cc70-c83d-7193-aff9-faf0e84d0b49','lead','worker',X'3AC769CE1FA6CD6ED4FAA850EC759ABA',1.75000000731593060489e+09,'queued',NULL,'{"session":"lead","send":{"task":true,"key":"worker","id":"01a2cc70-c83d-7193-aff9-faf0e84d0b49","to":"worker","body":"A queued task"}}');
INSERT INTO "outbox" VALUES(4,'01a2cc70-c83f-73f9-bc25-d8c4387cd81f','lead',NULL,X'B3C3381D15AA90CC89197AFB28639632',1.75000000731811070444e+09,'withdrawn','Too late','{"session":"lead","send":{"id":"01a2cc70-c83f-73f9-bc25-d8c4387cd81f","to":"worker","body":"Withdrawn"}}');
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
INSERT INTO "sessions" VALUES('lead','{"id":"lead","kind":"agent","workspace":"app","transcript":{"format":"plain","path":"/FOLDER/transcripts/lead.jsonl"},"standard":"transcript","folder":"/srv/app","alias":"lead","launchAlias":"lead","askedFor":"lead","displayName":"[[3:Meteor]] lead","process":{"pid":2,"started":33610.12},"processNamedAt":1750000000.7048466,"usedAt":1750000000.7048848}');
INSERT INTO "sessions" VALUES('user.ada','{"id":"user.ada","kind":"person","workspace":"app","alias":"ada","launchAlias":"ada","usedAt":1750000001.0648346}');
CREATE TABLE sightings (
    session TEXT NOT NULL,
    id      TEXT NOT NULL,
    start   INTEGER NOT NULL,
    length  INTEGER NOT NULL,
    digest  TEXT NOT NULL,
    seen_at REAL NOT NULL,
    PRIMARY KEY (session, id, start, length, digest)
) WITHOUT ROWID;
CREATE TABLE snapshots (
    number   INTEGER PRIMARY KEY,
    taken_at REAL NOT NULL,
    shared   INTEGER NOT NULL,  -- another agent worked in the checkout
    dirty    TEXT  -- JSON, once git has answered
);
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
CREATE INDEX inbox_files ON inbox (files, session) WHERE files IS NOT NULL;
CREATE INDEX snapshots_taken ON snapshots (taken_at);
CREATE INDEX baselines_short_id ON baselines (substr(id, -8));
CREATE INDEX baselines_snapshot ON baselines (snapshot);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',4);
COMMIT;
PRAGMA user_version = 4;
