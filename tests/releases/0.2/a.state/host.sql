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
INSERT INTO "claims" VALUES('app','path:docs/**','{"key":"path:docs/**","workspace":"app","owner":"fleet:lead","ownerAlias":"lead@app","host":"a","folder":"/srv/app","fence":1750000000610502,"claimedAt":"2025-06-15T15:06:40.610500Z","expiresAt":"2025-06-15T15:38:10.391384Z"}');
INSERT INTO "claims" VALUES('app','path:src/**','{"key":"path:src/**","workspace":"app","owner":"fleet:worker","ownerAlias":"worker@app","host":"b","folder":"/srv/app","fence":1750000000741025,"claimedAt":"2025-06-15T15:06:40.740894Z","expiresAt":"2025-06-15T15:38:10.557694Z"}');
CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
INSERT INTO "facts" VALUES('tally','6');
INSERT INTO "facts" VALUES('agenda user.ada','{"at":1750000001.3007088,"agenda":{"needsMe":[],"waitingFor":[],"claims":[],"rooms":["#outside","#release"],"linkedRooms":["#outside"],"more":false,"attention":[{"id":"6045ab3ec163dc6c","kind":"held","who":"ping@app","address":"fleet:ping","what":"and pong@app answer each other too fast, so their mail is held","since":"2025-06-15T15:06:41.285273Z","guard":{"guard":"pair","sessions":["ping@app","pong@app"],"held":2,"until":"2025-06-16T15:06:41.285273Z"},"actions":["guard_release","dismiss"],"advice":"roger guard release ping@app --other pong@app"},{"id":"c9c4fd2c8caa3f68","kind":"held","who":"plain@app","address":"fleet:plain","what":"and tester@app answer each other too fast, so their mail is held","since":"2025-06-15T15:06:41.145341Z","guard":{"guard":"pair","sessions":["plain@app","tester@app"],"held":2,"until":"2025-06-16T15:06:41.145341Z"},"actions":["guard_release","dismiss"],"advice":"roger guard release plain@app --other tester@app"}]},"moves":[]}');
INSERT INTO "facts" VALUES('claims','{"workspaces":["app"],"at":1750000005.2130816}');
INSERT INTO "facts" VALUES('ticket','65661adffaafe0af24d66d20');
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
INSERT INTO "inbox" VALUES(1,'lead','01a2cba8-a1a8-7e9a-81f6-f2f767da1b65',1750000000388722,1,'normal',1750000000.72874,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,'Attached: /FOLDER/a.state/roger-attachments/d367a494a1f42c203ab4.log',1999063325,'{"id":"01a2cba8-a1a8-7e9a-81f6-f2f767da1b65","to":"fleet:lead","from":"fleet:worker","sentAt":"2025-06-15T15:06:40.728Z","re":"01a2cba8-a15b-76e4-a4d6-2c6fda88fb6e","thread":"01a2cba8-a15b-76e4-a4d6-2c6fda88fb6e","move":"result","fromAddress":"worker@app","fromKind":"agent","body":"Fixed","data":{"tests":12},"attachments":[{"name":"tests.log","size":10,"sha256":"d367a494a1f42c203ab4f4e02edb39df73e9ce42729a079f1dd3200e341b42a5"}]}','fetched');
INSERT INTO "inbox" VALUES(2,'lead','01a2cba8-a1ff-78a9-8989-56ec1959789e',1750000000388722,2,'quiet',1.75000000079736590385e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,53574970,'{"id":"01a2cba8-a1ff-78a9-8989-56ec1959789e","to":"fleet:lead","priority":"quiet","from":"fleet:worker","sentAt":"2025-06-15T15:06:40.797Z","re":"01a2cba8-a1c8-7479-8bc5-a67c7030eb5c","thread":"01a2cba8-a1c8-7479-8bc5-a67c7030eb5c","move":"ack","fromAddress":"worker@app","fromKind":"agent","body":""}',NULL);
INSERT INTO "inbox" VALUES(3,'user.ada','01a2cba8-a22f-78b5-a864-bd3c33dc435c',1750000000522647,1,'quiet',1.75000000084311103823e+09,1.75008640084311103816e+09,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,2523394397,'{"id":"01a2cba8-a22f-78b5-a864-bd3c33dc435c","to":"fleet:user.ada","priority":"quiet","from":"fleet:lead","sentAt":"2025-06-15T15:06:40.843Z","expiresAt":"2025-06-16T15:06:40.843Z","fromAddress":"lead@app","fromKind":"agent","broadcastAddress":"*@app","body":"Everybody: main is green"}',NULL);
INSERT INTO "inbox" VALUES(4,'lead','01a2cba8-a283-7da9-a450-16791604c463',1750000000388722,3,'normal',1.75000000093425107008e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,2577048998,'{"id":"01a2cba8-a283-7da9-a450-16791604c463","to":"fleet:lead","from":"fleet:builder","sentAt":"2025-06-15T15:06:40.934Z","re":"01a2cba8-a269-7859-aa0a-412b0b28f240","thread":"01a2cba8-a269-7859-aa0a-412b0b28f240","move":"result","fromAddress":"builder@app","fromKind":"agent","git":{"branch":"main","commit":"a937ea086f10884fa5d0a90ac8996d4628384e17","pushed":false,"dirty":true,"changed":1,"files":["a.py"]},"body":"Built"}',NULL);
INSERT INTO "inbox" VALUES(5,'user.ada','01a2cba8-a2ea-7fb5-a849-056e69421a25',1750000000522647,2,'quiet',1750000001.03035,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,'From an agent. It addresses somebody else: don''t answer.',1204896570,'{"id":"01a2cba8-a2ea-7fb5-a849-056e69421a25","to":"fleet:user.ada","priority":"quiet","signal":"addresses_other","from":"fleet:lead","sentAt":"2025-06-15T15:06:41.030Z","room":"#release","fromAddress":"lead@app","fromKind":"agent","body":"@worker is on 01a2cba8-a1c8-7479-8bc5-a67c7030eb5c"}',NULL);
INSERT INTO "inbox" VALUES(6,'lead','01a2cba8-a304-74b8-916b-13b9f08296ac',1750000000388722,4,'quiet',1.75000000105223298078e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,3485406799,'{"id":"01a2cba8-a304-74b8-916b-13b9f08296ac","to":"fleet:lead","priority":"quiet","from":"fleet:worker","sentAt":"2025-06-15T15:06:41.052Z","room":"#release","type":"reaction","re":"01a2cba8-a2ea-7fb5-a849-056e69421a25","fromAddress":"worker@app","fromKind":"agent","body":"🎉"}',NULL);
INSERT INTO "inbox" VALUES(7,'user.ada','01a2cba8-a392-7914-b9d9-556f80a2be80',1750000000522647,3,'normal',1.75000000119444203377e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,4116120946,'{"id":"01a2cba8-a392-7914-b9d9-556f80a2be80","to":"fleet:user.ada","from":"fleet:roger","sentAt":"2025-06-15T15:06:41.194Z","type":"notice","fromAddress":"roger@fleet","fromKind":"script","body":"Mail between plain@app and tester@app is held for 23 h: they answer each other too fast. `roger guard release plain@app --other tester@app` lets it go on now.","data":{"notice":"held","ids":["01a2cba8-a35e-7293-9c27-62a4d36a41a6","01a2cba8-a365-7115-bfd7-cd34bdec245a"]}}',NULL);
INSERT INTO "inbox" VALUES(8,'user.ada','01a2cba8-a3fc-7baf-a476-400b15e487b7',1750000000522647,4,'normal',1.7500000013003358841e+09,NULL,'pending',NULL,NULL,0,0,NULL,0.0,0.0,NULL,3160021588,'{"id":"01a2cba8-a3fc-7baf-a476-400b15e487b7","to":"fleet:user.ada","from":"fleet:roger","sentAt":"2025-06-15T15:06:41.300Z","type":"notice","fromAddress":"roger@fleet","fromKind":"script","body":"Mail between ping@app and pong@app is held for 23 h: they answer each other too fast. `roger guard release ping@app --other pong@app` lets it go on now.","data":{"notice":"held","ids":["01a2cba8-a3ea-77cd-9652-88eeb9e938e2","01a2cba8-a3f0-7f34-ad5d-592c37ea1b0b"]}}',NULL);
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
INSERT INTO "outbox" VALUES(1,'01a2cba8-b403-7f1d-9f03-1f2e61074289','lead','fetcher',X'D053B0116DB8D16848F13ED1F089898B',1.75000000540579104418e+09,'queued',NULL,'{"session":"lead","send":{"task":false,"key":"fetcher","id":"01a2cba8-b403-7f1d-9f03-1f2e61074289","to":"fetcher","body":"Quotes \" and \\, <tags>, é, 🎉,\na second line and a\ttab"}}');
INSERT INTO "outbox" VALUES(2,'01a2cba8-b407-7270-bb80-1a1a84bfa779','lead','#release',X'BC0F5BF468F9D6FE47FBAEE963662298',1.7500000054087719917e+09,'queued',NULL,'{"session":"lead","send":{"task":false,"key":"#release","id":"01a2cba8-b407-7270-bb80-1a1a84bfa779","to":"#release","body":"Queued for the room"}}');
INSERT INTO "outbox" VALUES(3,'01a2cba8-b409-7420-bb63-9e6a279c87a2','lead','worker',X'3AC769CE1FA6CD6ED4FAA850EC759ABA',1.75000000541118574145e+09,'queued',NULL,'{"session":"lead","send":{"task":true,"key":"worker","id":"01a2cba8-b409-7420-bb63-9e6a279c87a2","to":"worker","body":"A queued task"}}');
INSERT INTO "outbox" VALUES(4,'01a2cba8-b40c-7550-aa5b-33684621df77','lead',NULL,X'B3C3381D15AA90CC89197AFB28639632',1.75000000541259241107e+09,'withdrawn','Too late','{"session":"lead","send":{"id":"01a2cba8-b40c-7550-aa5b-33684621df77","to":"worker","body":"Withdrawn"}}');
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
INSERT INTO "sessions" VALUES('lead','{"id":"lead","kind":"agent","workspace":"app","transcript":{"format":"plain","path":"/FOLDER/transcripts/lead.jsonl"},"standard":"transcript","folder":"/srv/app","alias":"lead","launchAlias":"lead","askedFor":"lead","displayName":"[[3:Meteor]] lead","process":{"pid":2,"started":20502.64},"processNamedAt":1750000000.3711343,"usedAt":1750000000.371175}');
INSERT INTO "sessions" VALUES('user.ada','{"id":"user.ada","kind":"person","workspace":"app","alias":"ada","launchAlias":"ada","usedAt":1750000000.5186045}');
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
