-- Locks are taken in this order, each kind sorted: claim scopes, inboxes, tasks, entities.
-- Heartbeats touch none of those rows.

-- Time ------------------------------------------------------------------------------------------------

-- The one source of time, for every replica. Tests replace it.
CREATE FUNCTION clock() RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT statement_timestamp()';

CREATE TABLE coordinator (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    namespace text NOT NULL,
    uptime    float8 NOT NULL DEFAULT 0,
    ticked_at timestamptz NOT NULL DEFAULT clock(),
    fleet     text NOT NULL DEFAULT gen_random_uuid(),  -- a host's journal is for one fleet, and never sent to another
    run       text NOT NULL DEFAULT '',  -- the run() of the last tick
    run_up    float8  -- since when, unless it is the first
);

-- Seconds during which some replica ran. One ticks at least every 30 s, so a longer gap was an
-- outage or a backup, and must expire nobody. Columns that end in _up are on this scale.
CREATE FUNCTION uptime() RETURNS float8 LANGUAGE sql STABLE AS $$
    SELECT uptime + least(greatest(extract(epoch FROM clock() - ticked_at)::float8, 0), 60) FROM coordinator
$$;

-- A counter that also follows the clock is not reused after a restore from backup.
CREATE FUNCTION next_after(previous bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT greatest(previous + 1, (extract(epoch FROM clock()) * 1000000)::bigint)
$$;

-- Hosts and sessions ----------------------------------------------------------------------------------

CREATE TABLE hosts (
    name       text PRIMARY KEY,
    added_at   timestamptz NOT NULL DEFAULT clock(),
    seen_at    timestamptz,
    live_until timestamptz NOT NULL DEFAULT '-infinity',
    send_only  boolean NOT NULL DEFAULT false  -- a token, whose sessions are scripts that nobody reads for
);

-- During a rotation a host has several. A token's earlier ones lapse at a set time.
CREATE TABLE credentials (
    digest     bytea PRIMARY KEY,
    host       text NOT NULL REFERENCES hosts,
    added_at   timestamptz NOT NULL DEFAULT clock(),
    number     bigint GENERATED ALWAYS AS IDENTITY,
    expires_at timestamptz NOT NULL DEFAULT 'infinity'
);
CREATE INDEX ON credentials (host);

CREATE TABLE sessions (
    id           text PRIMARY KEY,
    host         text NOT NULL REFERENCES hosts,
    former_hosts text[] NOT NULL DEFAULT '{}',  -- whose earlier sends and evidence still count
    kind         text NOT NULL,
    harness      text,
    evidence     text NOT NULL,
    user_name    text NOT NULL,
    workspace    text NOT NULL,
    alias        text,
    launch_alias text,  -- applied once, so that a resume does not undo a later choice
    display_name text,
    folder       text,
    branch       text,
    rank         smallint,
    visibility   text NOT NULL DEFAULT 'public',
    standing     text NOT NULL DEFAULT 'active',
    successor    text REFERENCES sessions ON DELETE SET NULL
);
CREATE INDEX ON sessions (workspace);
CREATE INDEX ON sessions (alias);
CREATE INDEX ON sessions (successor) WHERE successor IS NOT NULL;

CREATE TABLE presence (
    session       text PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    seen_at       timestamptz NOT NULL,
    seen_up       float8 NOT NULL,
    live_until    timestamptz NOT NULL,
    live_until_up float8 NOT NULL,
    exited        boolean NOT NULL DEFAULT false,
    activity      text,
    activity_up   float8 NOT NULL,
    -- An index on seen_up itself would be written at every heartbeat.
    seen_hour     float8 GENERATED ALWAYS AS (floor(seen_up / 3600)) STORED
) WITH (fillfactor = 50);
CREATE INDEX ON presence (seen_hour);

-- Present and former aliases alike. The present one is that which its session's row names.
CREATE TABLE aliases (
    workspace        text,
    name             text,
    session          text NOT NULL REFERENCES sessions ON DELETE CASCADE,
    changed_hands_at timestamptz,
    PRIMARY KEY (workspace, name)
);
CREATE INDEX ON aliases (session);

-- Mail ------------------------------------------------------------------------------------------------

-- A lock on this row guards all of its session's deliveries.
CREATE TABLE inboxes (
    session       text PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    host          text NOT NULL,
    open          boolean NOT NULL DEFAULT true,
    epoch         bigint NOT NULL DEFAULT next_after(0),
    last_seq      bigint NOT NULL DEFAULT 0,
    cursor        bigint NOT NULL DEFAULT 0,
    pending       integer NOT NULL DEFAULT 0,
    pending_quiet integer NOT NULL DEFAULT 0,
    windows       jsonb NOT NULL DEFAULT '{}',  -- for each recent sender: [start of its minute, sends]
    held          integer NOT NULL DEFAULT 0,
    wakes         jsonb NOT NULL DEFAULT '{}',
    wake_cap      integer
) WITH (fillfactor = 50);
CREATE INDEX ON inboxes (host);

CREATE TABLE messages (
    id          uuid PRIMARY KEY,
    position    bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    sender      text NOT NULL,
    subject     text NOT NULL,
    type        text,
    priority    text NOT NULL,
    re          uuid,
    thread      uuid,  -- the first message, which has none itself
    move        text,
    sent_at     timestamptz NOT NULL,
    review_at   timestamptz NOT NULL,  -- when retention next looks at it
    tail        text NOT NULL,  -- of the envelope. Not jsonb, which would respell it
    room        text,  -- a post may have no deliveries at all
    is_reaction boolean NOT NULL DEFAULT false
);
CREATE INDEX ON messages (right(id::text, 8));
CREATE INDEX ON messages (thread, position) WHERE thread IS NOT NULL;
CREATE INDEX ON messages (review_at);
CREATE INDEX ON messages (room, position) WHERE room IS NOT NULL;

CREATE TABLE deliveries (
    message_id  uuid,
    recipient   text,
    seq         bigint,
    state       text NOT NULL,  -- never 'received': see delivery_states
    priority    text NOT NULL,
    alert       boolean NOT NULL,
    expires_at  timestamptz,
    settled_at  timestamptz,
    evidence    text,
    reason      text,
    doorbell    text,
    head        text NOT NULL,  -- of the envelope
    signal      text,
    from_person boolean NOT NULL DEFAULT false,
    PRIMARY KEY (message_id, recipient)
);
-- Partial, or a plan made while the table is new would go through a whole inbox to find one message.
CREATE INDEX ON deliveries (recipient, seq) WHERE seq IS NOT NULL;
CREATE INDEX ON deliveries (recipient, seq) WHERE settled_at IS NULL;
CREATE INDEX ON deliveries (expires_at) WHERE settled_at IS NULL AND expires_at IS NOT NULL;
CREATE INDEX ON deliveries (message_id) WHERE state = 'dead';
CREATE INDEX ON deliveries (recipient) WHERE state = 'held';

CREATE VIEW session_states AS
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

-- A receipt moves one cursor, and rewrites no deliveries.
CREATE VIEW delivery_states AS
SELECT d.message_id, d.recipient, d.seq, d.priority, d.settled_at, d.evidence, d.reason, d.doorbell, d.head,
       CASE WHEN d.state = 'accepted' AND d.seq <= i.cursor THEN 'received' ELSE d.state END AS state
FROM deliveries d LEFT JOIN inboxes i ON i.session = d.recipient;

-- Every ID and key that was decided. A row outlives its message, so that a late retry is recognised.
CREATE TABLE sends (
    id          uuid PRIMARY KEY,
    sender      text NOT NULL,
    key         text,
    fingerprint bytea NOT NULL,
    message_id  uuid NOT NULL,  -- differs from id when this was a repeat of an earlier send
    refused     jsonb,  -- the recipients that a broadcast did not reach
    error       jsonb,  -- why a queued send was refused
    cancelled   text,  -- why it was cancelled while it was queued
    final_state text,  -- set when the message is dropped
    decided_at  timestamptz NOT NULL DEFAULT clock()
);
CREATE UNIQUE INDEX ON sends (sender, key) WHERE key IS NOT NULL;
CREATE INDEX ON sends (decided_at);
CREATE INDEX ON sends (right(id::text, 8))
    WHERE id <> message_id OR error IS NOT NULL OR cancelled IS NOT NULL OR final_state IS NOT NULL;

-- What a host must do about deliveries that it may already hold. It acknowledges each by number.
CREATE TABLE directives (
    number     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    host       text NOT NULL,
    kind       text NOT NULL,
    session    text NOT NULL,
    message_id uuid,
    seq        bigint,
    epoch      bigint
);
CREATE INDEX ON directives (host, number);

-- Tasks -----------------------------------------------------------------------------------------------

CREATE TABLE tasks (
    id            uuid PRIMARY KEY REFERENCES messages ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    thread        uuid NOT NULL,
    sender        text NOT NULL,
    owner         text NOT NULL,
    state         text NOT NULL,
    progress      text,
    deadline      timestamptz,
    last_move     uuid,  -- the reply that brought this state, and its fingerprint
    last_content  bytea,
    opened_up     float8 NOT NULL DEFAULT uptime(),
    moved_up      float8 NOT NULL DEFAULT uptime(),
    deadline_told boolean NOT NULL DEFAULT false,
    stall_told    boolean NOT NULL DEFAULT false
);
CREATE INDEX ON tasks (owner) WHERE state IN ('open', 'accepted');
CREATE INDEX ON tasks (sender) WHERE state IN ('open', 'accepted');
CREATE INDEX ON tasks (thread) WHERE state IN ('open', 'accepted');
CREATE INDEX ON tasks (deadline) WHERE state IN ('open', 'accepted') AND NOT deadline_told;

CREATE VIEW open_tasks AS SELECT * FROM tasks WHERE state IN ('open', 'accepted');

-- Who is blocked on whose answer, so that any replica can see a deadlock.
CREATE TABLE waits (
    call       uuid,
    message_id uuid,
    position   bigint NOT NULL,
    session    text NOT NULL,
    awaited    text NOT NULL,
    until      timestamptz NOT NULL,
    PRIMARY KEY (call, message_id)
);
CREATE INDEX ON waits (session);

-- Claims ----------------------------------------------------------------------------------------------

-- A scope is a workspace for path claims, and '' for all other keys. Each grant locks its row.
CREATE TABLE claim_scopes (
    scope text PRIMARY KEY,
    fence bigint NOT NULL,
    ahead bigint NOT NULL DEFAULT 0  -- of the clock, in microseconds, since that was last set back
);

CREATE TABLE claims (
    scope      text,
    key        text,
    owner      text NOT NULL REFERENCES sessions ON DELETE CASCADE,
    note       text,
    fence      bigint NOT NULL,
    claimed_at timestamptz NOT NULL,
    renewed_at timestamptz NOT NULL DEFAULT clock(),
    renewed_up float8 NOT NULL DEFAULT uptime(),
    ttl        float8,
    grace      float8 NOT NULL,  -- with no ttl: how long it outlasts its holder's presence
    task       uuid,  -- that it was handed over with
    PRIMARY KEY (scope, key)
);
CREATE INDEX ON claims (owner);
CREATE INDEX ON claims (task) WHERE task IS NOT NULL;

CREATE VIEW claim_states AS
SELECT c.*, s.host, s.folder, s.alias || '@' || s.workspace AS owner_alias,
       coalesce(c.renewed_at + c.ttl * interval '1 second',
                clock() + (greatest(p.live_until_up, c.renewed_up) + c.grace - (SELECT uptime()))
                          * interval '1 second') AS expires_at
FROM claims c JOIN sessions s ON s.id = c.owner JOIN presence p ON p.session = c.owner;

-- Entities --------------------------------------------------------------------------------------------

CREATE TABLE entities (
    id    text PRIMARY KEY,
    label text NOT NULL,  -- as it was first written
    type  smallint  -- null until somebody sets it, which reads as 0
);

CREATE TABLE mentions (
    entity     text,
    number     bigint GENERATED ALWAYS AS IDENTITY,
    kind       text NOT NULL,
    session    text NOT NULL,
    text       text NOT NULL,
    message_id uuid REFERENCES messages ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    at         timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (entity, number)
);
CREATE INDEX ON mentions (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX ON mentions (at) WHERE message_id IS NULL;
CREATE INDEX ON mentions (number);  -- the web board lists the entities that were mentioned last
