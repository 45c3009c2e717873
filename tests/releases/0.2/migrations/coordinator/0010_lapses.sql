CREATE TABLE lapses (
    session text NOT NULL,
    kind    text NOT NULL,
    name    text NOT NULL,
    at      timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (session, kind, name)
);
CREATE INDEX ON lapses (at);
CREATE INDEX ON lapses (session) WHERE kind = 'claim';
COMMENT ON TABLE lapses IS 'What a session has lost by expiry, until it is told. It outlasts the session''s row.';
COMMENT ON COLUMN lapses.kind IS
    'standing, alias, room, queue, claim, owed (a task of its own) or awaited (one that it sent)';

ALTER TABLE presence ADD review_up double precision;
COMMENT ON COLUMN presence.review_up IS
    'for a session that has long been silent: when to check whether it can be deleted';
DROP INDEX presence_seen_hour_idx;
CREATE INDEX ON presence (seen_hour) WHERE review_up IS NULL;
CREATE INDEX ON presence (review_up) WHERE review_up IS NOT NULL;

ALTER TABLE tasks ADD owner_expired boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN tasks.owner_expired IS
    'it was cancelled only because its owner expired, so a late answer still ends it';

CREATE OR REPLACE VIEW callers AS
SELECT s.id, s.host, s.former_hosts, s.kind, s.user_name, s.workspace, s.standing, s.successor,
       h.alias || '@' || h.workspace AS name, h.standing = 'ended' AS heir_ended,
       s.standing = 'ended' AND (SELECT true FROM lapses WHERE session = s.id AND kind = 'standing' LIMIT 1) AS expired
FROM sessions s JOIN sessions h ON h.id = coalesce(s.successor, s.id);
