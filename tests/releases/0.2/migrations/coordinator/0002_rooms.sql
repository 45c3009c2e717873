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
