CREATE TABLE rooms (
    name     text PRIMARY KEY,
    topic    text,
    settings jsonb NOT NULL DEFAULT '{}'  -- only what has been set
);

CREATE TABLE members (
    room    text REFERENCES rooms,
    session text REFERENCES sessions ON DELETE CASCADE,
    PRIMARY KEY (room, session)
);
CREATE INDEX ON members (session);

-- A post is a message. It may have no deliveries at all.
ALTER TABLE messages ADD room text, ADD is_reaction boolean NOT NULL DEFAULT false;
CREATE INDEX ON messages (room, position) WHERE room IS NOT NULL;

CREATE TABLE reactions (
    message_id uuid REFERENCES messages ON DELETE CASCADE,
    emoji      text,
    session    text,
    name       text NOT NULL,
    told_by    uuid NOT NULL,  -- the quiet message that carried it
    PRIMARY KEY (message_id, emoji, session)
);

-- The rooms in which a task shows its moves.
CREATE TABLE task_flows (
    task uuid REFERENCES tasks ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    room text,
    PRIMARY KEY (task, room)
);

ALTER TABLE deliveries ADD signal text, ADD from_person boolean NOT NULL DEFAULT false;
CREATE INDEX ON deliveries (recipient) WHERE state = 'held';

ALTER TABLE inboxes
    ADD held     integer NOT NULL DEFAULT 0,
    ADD wakes    jsonb NOT NULL DEFAULT '{}',
    ADD wake_cap integer;

-- What the guards remember. Locks on the inboxes of a and b guard a row.
CREATE TABLE guard_states (
    a          text,
    b          text,  -- greater than a, or '' if the row is about one session
    guard      text,
    room       text,  -- or '' for direct messages
    state      jsonb NOT NULL,
    holds      boolean NOT NULL,
    due_at     timestamptz,  -- when it stops holding by itself
    touched_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (a, b, guard, room)
);
CREATE INDEX ON guard_states (guard, room);
CREATE INDEX ON guard_states (b) WHERE guard = 'loop';
CREATE INDEX ON guard_states (guard) WHERE holds;
CREATE INDEX ON guard_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON guard_states (touched_at);

CREATE OR REPLACE VIEW session_states AS
SELECT s.*, p.seen_at, p.seen_up, p.activity_up, i.pending + i.pending_quiet + i.held AS undelivered,
       p.live_until > clock() AS live,
       CASE WHEN p.live_until > clock() THEN coalesce(p.activity, 'live')
            WHEN p.exited OR h.live_until > clock() THEN 'gone'
            ELSE 'unreachable' END AS presence,
       i.wakes, i.wake_cap, clock() AS now
FROM sessions s
JOIN presence p ON p.session = s.id
JOIN inboxes i ON i.session = s.id
JOIN hosts h ON h.name = s.host;
