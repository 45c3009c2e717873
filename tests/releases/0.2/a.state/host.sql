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
INSERT INTO "claims" VALUES('app','path:docs/**','{"key":"path:docs/**","workspace":"app","owner":"fleet:lead","ownerAlias":"lead@app","host":"a","folder":"/srv/app","fence":1750000001638021,"claimedAt":"2025-06-15T15:06:41.638019Z","expiresAt":"2025-06-15T15:38:10.943488Z"}');
INSERT INTO "claims" VALUES('app','path:src/**','{"key":"path:src/**","workspace":"app","owner":"fleet:worker","ownerAlias":"worker@app","host":"b","folder":"/srv/app","fence":1750000001891289,"claimedAt":"2025-06-15T15:06:41.891220Z","expiresAt":"2025-06-15T15:38:11.528065Z"}');
CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
INSERT INTO "facts" VALUES('tally','6');
INSERT INTO "facts" VALUES('agenda user.ada','{"at":1750000004.170421,"agenda":{"needsMe":[],"waitingFor":[],"claims":[],"rooms":["#outside","#release"],"linkedRooms":["#outside"],"more":false,"attention":[{"id":"5e2bcf889ecdf034","kind":"held","who":"ping@app","address":"fleet:ping","what":"and pong@app answer each other too fast, so their mail is held","since":"2025-06-15T15:06:44.101537Z","guard":{"guard":"pair","sessions":["ping@app","pong@app"],"held":2,"until":"2025-06-16T15:06:44.101537Z"},"actions":["guard_release","dismiss"],"advice":"roger guard release ping@app --other pong@app"},{"id":"323d5bda669283c0","kind":"held","who":"plain@app","address":"fleet:plain","what":"and tester@app answer each other too fast, so their mail is held","since":"2025-06-15T15:06:43.506303Z","guard":{"guard":"pair","sessions":["plain@app","tester@app"],"held":2,"until":"2025-06-16T15:06:43.506303Z"},"actions":["guard_release","dismiss"],"advice":"roger guard release plain@app --other tester@app"}]},"moves":[]}');
INSERT INTO "facts" VALUES('claims','{"workspaces":["app"],"at":1750000008.969452}');
INSERT INTO "facts" VALUES('ticket','7abca760684cdf5c940d7a03');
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
INSERT INTO "inbox" VALUES(1,'lead','01a2cbad-8947-73c6-a328-3043605ccaa7',1750000000939005,1,'normal',1.75000000184999799724e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,'Attached: /FOLDER/a.state/roger-attachments/d367a494a1f42c203ab4.log',757963978,'{"id":"01a2cbad-8947-73c6-a328-3043605ccaa7","to":"fleet:lead","from":"fleet:worker","sentAt":"2025-06-15T15:06:41.849Z","re":"01a2cbad-88d1-712e-9c0b-fe0abaab46c1","thread":"01a2cbad-88d1-712e-9c0b-fe0abaab46c1","move":"result","fromAddress":"worker@app","fromKind":"agent","body":"Fixed","data":{"tests":12},"attachments":[{"name":"tests.log","size":10,"sha256":"d367a494a1f42c203ab4f4e02edb39df73e9ce42729a079f1dd3200e341b42a5"}]}','fetched');
INSERT INTO "inbox" VALUES(2,'lead','01a2cbad-8a12-7356-a0ae-89cda80888b9',1750000000939005,2,'quiet',1.75000000200930500024e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,368799927,'{"id":"01a2cbad-8a12-7356-a0ae-89cda80888b9","to":"fleet:lead","priority":"quiet","from":"fleet:worker","sentAt":"2025-06-15T15:06:42.009Z","re":"01a2cbad-8999-7bb6-bddf-cbac43f16aa9","thread":"01a2cbad-8999-7bb6-bddf-cbac43f16aa9","move":"ack","fromAddress":"worker@app","fromKind":"agent","body":""}',NULL);
INSERT INTO "inbox" VALUES(3,'user.ada','01a2cbad-8a98-7531-bc10-5d6a71fadb91',1750000001403956,1,'quiet',1.75000000214320397375e+09,1.75008640214320397381e+09,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,1818520248,'{"id":"01a2cbad-8a98-7531-bc10-5d6a71fadb91","to":"fleet:user.ada","priority":"quiet","from":"fleet:lead","sentAt":"2025-06-15T15:06:42.143Z","expiresAt":"2025-06-16T15:06:42.143Z","fromAddress":"lead@app","fromKind":"agent","broadcastAddress":"*@app","body":"Everybody: main is green"}',NULL);
INSERT INTO "inbox" VALUES(4,'lead','01a2cbad-8be7-7de0-9236-8c9443210544',1750000000939005,3,'normal',1750000002.52555,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,1454394335,'{"id":"01a2cbad-8be7-7de0-9236-8c9443210544","to":"fleet:lead","from":"fleet:builder","sentAt":"2025-06-15T15:06:42.525Z","re":"01a2cbad-8b38-7b78-8a27-e47538596a8f","thread":"01a2cbad-8b38-7b78-8a27-e47538596a8f","move":"result","fromAddress":"builder@app","fromKind":"agent","git":{"branch":"main","commit":"f09007182d42d026e271b5e38e235d352f553444","pushed":false,"dirty":true,"changed":1,"files":["a.py"]},"body":"Built"}',NULL);
INSERT INTO "inbox" VALUES(5,'user.ada','01a2cbad-8dd4-7188-b53b-64e81213286a',1750000001403956,2,'quiet',1.75000000296300601957e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,'From an agent. It addresses somebody else: don''t answer.',1054502,'{"id":"01a2cbad-8dd4-7188-b53b-64e81213286a","to":"fleet:user.ada","priority":"quiet","signal":"addresses_other","from":"fleet:lead","sentAt":"2025-06-15T15:06:42.963Z","room":"#release","fromAddress":"lead@app","fromKind":"agent","body":"@worker is on 01a2cbad-8999-7bb6-bddf-cbac43f16aa9"}',NULL);
INSERT INTO "inbox" VALUES(6,'lead','01a2cbad-8e56-7e10-bb14-e436b643b774',1750000000939005,4,'quiet',1.75000000308124494547e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,3992636950,'{"id":"01a2cbad-8e56-7e10-bb14-e436b643b774","to":"fleet:lead","priority":"quiet","from":"fleet:worker","sentAt":"2025-06-15T15:06:43.081Z","room":"#release","type":"reaction","re":"01a2cbad-8dd4-7188-b53b-64e81213286a","fromAddress":"worker@app","fromKind":"agent","body":"🎉"}',NULL);
INSERT INTO "inbox" VALUES(7,'user.ada','01a2cbad-9063-7c32-9908-380ec1897de2',1750000001403956,3,'normal',1.75000000360205888749e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,3409060932,'{"id":"01a2cbad-9063-7c32-9908-380ec1897de2","to":"fleet:user.ada","from":"fleet:roger","sentAt":"2025-06-15T15:06:43.602Z","type":"notice","fromAddress":"roger@fleet","fromKind":"script","body":"Mail between plain@app and tester@app is held for 23 h: they answer each other too fast. `roger guard release plain@app --other tester@app` lets it go on now.","data":{"notice":"held","ids":["01a2cbad-8ff9-74c3-b476-e7bd92887648","01a2cbad-9007-7493-9085-0df3869dff19"]}}',NULL);
INSERT INTO "inbox" VALUES(8,'user.ada','01a2cbad-92c3-7078-9a8b-ce6a20ef3d19',1750000001403956,4,'normal',1750000004.212,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,4149963966,'{"id":"01a2cbad-92c3-7078-9a8b-ce6a20ef3d19","to":"fleet:user.ada","from":"fleet:roger","sentAt":"2025-06-15T15:06:44.212Z","type":"notice","fromAddress":"roger@fleet","fromKind":"script","body":"Mail between ping@app and pong@app is held for 23 h: they answer each other too fast. `roger guard release ping@app --other pong@app` lets it go on now.","data":{"notice":"held","ids":["01a2cbad-9241-7161-8d89-7dcd401e9083","01a2cbad-9268-73c8-9bae-67c5a1d597e9"]}}',NULL);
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
INSERT INTO "outbox" VALUES(1,'01a2cbad-a618-7360-881f-2dd2571749a0','lead','fetcher',X'D053B0116DB8D16848F13ED1F089898B',1.75000000916654038429e+09,'queued',NULL,'{"session":"lead","send":{"task":false,"key":"fetcher","id":"01a2cbad-a618-7360-881f-2dd2571749a0","to":"fetcher","body":"Quotes \" and \\, <tags>, é, 🎉,\na second line and a\ttab"}}');
INSERT INTO "outbox" VALUES(2,'01a2cbad-a620-7936-b9b0-660f3e1a4b48','lead','#release',X'BC0F5BF468F9D6FE47FBAEE963662298',1.75000000917301464084e+09,'queued',NULL,'{"session":"lead","send":{"task":false,"key":"#release","id":"01a2cbad-a620-7936-b9b0-660f3e1a4b48","to":"#release","body":"Queued for the room"}}');
INSERT INTO "outbox" VALUES(3,'01a2cbad-a62c-74ac-b574-88594f20042e','lead','worker',X'3AC769CE1FA6CD6ED4FAA850EC759ABA',1.75000000918495869639e+09,'queued',NULL,'{"session":"lead","send":{"task":true,"key":"worker","id":"01a2cbad-a62c-74ac-b574-88594f20042e","to":"worker","body":"A queued task"}}');
INSERT INTO "outbox" VALUES(4,'01a2cbad-a636-742b-a047-371888d793b6','lead',NULL,X'B3C3381D15AA90CC89197AFB28639632',1.75000000919565653796e+09,'withdrawn','Too late','{"session":"lead","send":{"id":"01a2cbad-a636-742b-a047-371888d793b6","to":"worker","body":"Withdrawn"}}');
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
INSERT INTO "sessions" VALUES('lead','{"id":"lead","kind":"agent","workspace":"app","transcript":{"format":"plain","path":"/FOLDER/transcripts/lead.jsonl"},"standard":"transcript","folder":"/srv/app","alias":"lead","launchAlias":"lead","askedFor":"lead","displayName":"[[3:Meteor]] lead","process":{"pid":2,"started":20819.35},"processNamedAt":1750000000.907152,"usedAt":1750000000.9071896}');
INSERT INTO "sessions" VALUES('user.ada','{"id":"user.ada","kind":"person","workspace":"app","alias":"ada","launchAlias":"ada","usedAt":1750000001.3901858}');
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
