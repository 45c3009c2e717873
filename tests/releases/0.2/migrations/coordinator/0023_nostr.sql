CREATE TABLE room_links (
    room        text PRIMARY KEY REFERENCES rooms,
    id          uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    relay       text NOT NULL,
    group_id    text NOT NULL,
    invite      text,
    linked_at   timestamptz NOT NULL DEFAULT clock(),
    bridge      text,
    reported_at timestamptz,
    problem     text,
    read_until  bigint NOT NULL DEFAULT 0,
    UNIQUE (relay, group_id)
);
COMMENT ON TABLE room_links IS 'The rooms that are tied to a group on a Nostr relay.';
COMMENT ON COLUMN room_links.id IS
    'what a bridge calls it. Each link has a new one, so no post goes to an earlier relay';
COMMENT ON COLUMN room_links.bridge IS 'the host whose bridge carries it';
COMMENT ON COLUMN room_links.read_until IS 'a Unix time. Every event that the relay had by then has been handled';

CREATE TABLE guests (
    room       text NOT NULL REFERENCES rooms,
    key        text NOT NULL,
    session    text NOT NULL REFERENCES sessions ON DELETE CASCADE,
    allowed_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (room, key)
);
CREATE INDEX ON guests (session);
COMMENT ON TABLE guests IS 'The Nostr keys that are allowed in each room. They are its members while it is linked.';

CREATE TABLE crossings (
    message_id uuid PRIMARY KEY REFERENCES messages ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    position   bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    link       uuid NOT NULL,
    state      text NOT NULL,
    reason     text,
    event      text,
    author     text,
    signed     text,
    retracts   text
);
CREATE INDEX ON crossings (link, position) WHERE state = 'waiting';
CREATE INDEX ON crossings (event) WHERE event IS NOT NULL;
COMMENT ON TABLE crossings IS 'Each post and reaction of a linked room, with its event on the relay.';
COMMENT ON COLUMN crossings.author IS 'the key that signed that event';
COMMENT ON COLUMN crossings.signed IS 'the whole event while it is on its way, so that a retry is the same event';
COMMENT ON COLUMN crossings.retracts IS 'for a reaction that was taken back: the event to delete';
