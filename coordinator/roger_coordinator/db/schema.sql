-- The coordinator's whole schema, for reading. `make generate` writes it from migrations/, which is what runs.
-- Locks are taken in this order, each kind sorted: dispatch, claim scopes, inboxes, tasks, entities.

-- The one source of time, for every replica. Tests replace it.
CREATE FUNCTION clock() RETURNS timestamp with time zone LANGUAGE sql STABLE AS $$
    SELECT statement_timestamp()
$$;

-- Seconds during which some replica ran, so an outage expires nobody. Columns that end in _up use this scale.
CREATE FUNCTION uptime() RETURNS double precision LANGUAGE sql STABLE AS $$
    SELECT uptime + least(greatest(extract(epoch FROM clock() - ticked_at)::float8, 0), 60) FROM coordinator
$$;

-- A counter that also follows the clock, and so is not reused after a restore.
CREATE FUNCTION next_after(previous bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT greatest(previous + 1, (extract(epoch FROM clock()) * 1000000)::bigint)
$$;

-- Tells one run of Postgres from the next, and from a restore into the same run.
CREATE FUNCTION run() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath('daemons'))
$$;

-- The workspaces of a message's sender and recipients. A person's counts only if all of them are people.
CREATE FUNCTION workspaces_of(message uuid, sender text, tail text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT unnest(coalesce(array_agg(workspace) FILTER (WHERE id NOT LIKE 'user.%'), array_agg(workspace)))
    FROM (SELECT sender, split_part(split_part(split_part(left(tail, 2000), '"fromAddress":"', 2), '"', 1), '@', 2)
          WHERE sender <> 'roger'
          UNION ALL
          SELECT id, workspace FROM deliveries JOIN sessions ON id = recipient WHERE message_id = message
    ) AS parties(id, workspace)
$$;

-- A session's alias@workspace at a moment. If it had none then, its next one, or else its last.
CREATE FUNCTION name_at(who text, moment timestamp with time zone) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT name FROM former_names WHERE session = who AND until > moment ORDER BY until LIMIT 1),
        (SELECT alias || '@' || workspace FROM sessions WHERE id = who),
        (SELECT name FROM former_names WHERE session = who ORDER BY until DESC LIMIT 1))
$$;

-- The session that an envelope names. Its delivery may have passed to a successor since.
CREATE FUNCTION addressee(head text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT split_part(split_part(head, '"', 8), ':', 2)
$$;

-- A key up to its first wildcard or character outside ASCII. If two overlap, one's stem starts with the other's.
CREATE FUNCTION claim_stem(key text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT lower(substring(key COLLATE "C" FROM '^[ -)+->@-~]*'))
$$;

CREATE TABLE migrations (
    number integer NOT NULL,
    PRIMARY KEY (number)
);

-- One row, about the whole fleet.
CREATE TABLE coordinator (
    singleton   boolean NOT NULL DEFAULT true,
    namespace   text NOT NULL,
    uptime      double precision NOT NULL DEFAULT 0,
    ticked_at   timestamptz NOT NULL DEFAULT clock(),
    fleet       text NOT NULL DEFAULT gen_random_uuid(),  -- the fleet's ID, which ties a host's journal to it
    run         text NOT NULL DEFAULT ''::text,  -- the run() of the last tick
    run_up      double precision,  -- when that run began. Null during the first run
    restored_at timestamptz,  -- when the database was last found to have lost commits
    PRIMARY KEY (singleton),
    CHECK (singleton)
);

-- Machines, and tokens.
CREATE TABLE hosts (
    name               text NOT NULL,
    added_at           timestamptz NOT NULL DEFAULT clock(),
    seen_at            timestamptz,
    live_until         timestamptz NOT NULL DEFAULT '-infinity'::timestamp with time zone,
    send_only          boolean NOT NULL DEFAULT false,  -- true for a token
    reachable_until_up double precision NOT NULL DEFAULT uptime(),  -- when its last heartbeat runs out, or when it closed its stream
    heartbeat_at       timestamptz NOT NULL DEFAULT clock(),  -- its last heartbeat, by when it had registered all its live sessions
    heartbeat_up       double precision,
    PRIMARY KEY (name)
);

-- The hashes of hosts' and tokens' secrets. During a rotation a host has several.
CREATE TABLE credentials (
    digest     bytea NOT NULL,
    host       text NOT NULL,
    added_at   timestamptz NOT NULL DEFAULT clock(),
    number     bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    expires_at timestamptz NOT NULL DEFAULT 'infinity'::timestamp with time zone,
    PRIMARY KEY (digest),
    FOREIGN KEY (host) REFERENCES hosts(name)
);
CREATE INDEX credentials_host_idx ON credentials (host);

-- Agents, people and scripts.
CREATE TABLE sessions (
    id           text NOT NULL,
    host         text NOT NULL,
    former_hosts text[] NOT NULL DEFAULT '{}'::text[],  -- hosts that it has left, whose earlier sends and evidence still count
    kind         text NOT NULL,
    harness      text,
    evidence     text NOT NULL,
    user_name    text NOT NULL,
    workspace    text NOT NULL,
    alias        text,
    launch_alias text,  -- the alias that it was started with. Applied once, so a resume undoes no later choice
    display_name text,
    folder       text,
    branch       text,
    rank         smallint,
    visibility   text NOT NULL DEFAULT 'public'::text,
    standing     text NOT NULL DEFAULT 'active'::text,
    successor    text,  -- the session that acts for it now, after one takeover or several
    succession   text,  -- why it was succeeded: exited or absent. Null after a clear
    PRIMARY KEY (id),
    FOREIGN KEY (host) REFERENCES hosts(name),
    FOREIGN KEY (successor) REFERENCES sessions(id) ON DELETE SET NULL
);
CREATE INDEX sessions_alias_idx ON sessions (alias);
CREATE INDEX sessions_successor_idx ON sessions (successor) WHERE successor IS NOT NULL;
CREATE INDEX sessions_id_idx ON sessions (id) WHERE kind = 'person'::text;
CREATE INDEX sessions_host_idx ON sessions (host, workspace) WHERE standing <> 'ended'::text;
CREATE INDEX sessions_workspace_idx ON sessions (workspace, id);

-- What heartbeats write about each session. It is a table of its own, so that they wait for no lock on mail.
CREATE TABLE presence (
    session       text NOT NULL,
    seen_at       timestamptz NOT NULL,
    seen_up       double precision NOT NULL,
    live_until    timestamptz NOT NULL,
    live_until_up double precision NOT NULL,
    exited        boolean NOT NULL DEFAULT false,
    activity      text,
    activity_up   double precision NOT NULL,
    seen_hour     double precision GENERATED ALWAYS AS (floor(seen_up / 3600::double precision)) STORED,
    review_up     double precision,  -- for a session that has long been silent: when to check whether it can be deleted
    PRIMARY KEY (session),
    FOREIGN KEY (session) REFERENCES sessions(id) ON DELETE CASCADE
) WITH (fillfactor=50);
CREATE INDEX presence_seen_hour_idx ON presence (seen_hour) WHERE review_up IS NULL;
CREATE INDEX presence_review_up_idx ON presence (review_up) WHERE review_up IS NOT NULL;
CREATE INDEX presence_session_idx ON presence (session) WHERE activity = 'waiting'::text;

-- Present and former aliases alike. The present one is that which its session's row names.
CREATE TABLE aliases (
    workspace        text NOT NULL,
    name             text NOT NULL,
    session          text NOT NULL,
    changed_hands_at timestamptz,
    PRIMARY KEY (workspace, name),
    FOREIGN KEY (session) REFERENCES sessions(id) ON DELETE CASCADE
);
CREATE INDEX aliases_session_idx ON aliases (session);

-- Each session's delivery numbers and counts. A lock on a row guards all of that session's deliveries.
CREATE TABLE inboxes (
    session       text NOT NULL,
    host          text NOT NULL,
    open          boolean NOT NULL DEFAULT true,
    epoch         bigint NOT NULL DEFAULT next_after(0::bigint),  -- grows when the session moves to another host
    last_seq      bigint NOT NULL DEFAULT 0,
    cursor        bigint NOT NULL DEFAULT 0,  -- its host has received the deliveries up to this number
    pending       integer NOT NULL DEFAULT 0,
    pending_quiet integer NOT NULL DEFAULT 0,
    windows       jsonb NOT NULL DEFAULT '{}'::jsonb,  -- the rate limit. For each recent sender: [start of its minute, sends]
    held          integer NOT NULL DEFAULT 0,
    wakes         jsonb NOT NULL DEFAULT '{}'::jsonb,
    wake_cap      integer,
    resting       boolean NOT NULL DEFAULT false,  -- it lost a job by silence, and gets no other until it acts
    PRIMARY KEY (session),
    FOREIGN KEY (session) REFERENCES sessions(id) ON DELETE CASCADE
) WITH (fillfactor=50);
CREATE INDEX inboxes_host_idx ON inboxes (host);

-- Every accepted message. A post may have no deliveries at all.
CREATE TABLE messages (
    id          uuid NOT NULL,
    "position"  bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    sender      text NOT NULL,
    subject     text NOT NULL,
    type        text,
    priority    text NOT NULL,
    re          uuid,
    thread      uuid,  -- the first message of its thread. Null in that message itself
    move        text,
    sent_at     timestamptz NOT NULL,
    review_at   timestamptz NOT NULL,  -- when retention next looks at it
    tail        text NOT NULL,  -- the part of the envelope that all recipients share. Not jsonb, which would respell it
    room        text,
    is_reaction boolean NOT NULL DEFAULT false,
    PRIMARY KEY (id),
    UNIQUE ("position")
);
CREATE INDEX messages_right_idx ON messages ("right"(id::text, 8));
CREATE INDEX messages_thread_position_idx ON messages (thread, "position") WHERE thread IS NOT NULL;
CREATE INDEX messages_review_at_idx ON messages (review_at);
CREATE INDEX messages_room_position_idx ON messages (room, "position") WHERE room IS NOT NULL;

-- One for each message and recipient.
CREATE TABLE deliveries (
    message_id  uuid NOT NULL,
    recipient   text NOT NULL,
    seq         bigint,  -- its number in the inbox. Null while it is held
    state       text NOT NULL,  -- received is not stored: see delivery_states
    priority    text NOT NULL,
    alert       boolean NOT NULL,
    expires_at  timestamptz,
    settled_at  timestamptz,
    evidence    text,
    reason      text,
    doorbell    text,
    head        text NOT NULL,  -- the part of the envelope that is this recipient's own
    signal      text,
    from_person boolean NOT NULL DEFAULT false,
    ended_wait  uuid,  -- the recipient's wait that it ended. It can end no other
    PRIMARY KEY (message_id, recipient)
);
CREATE INDEX deliveries_recipient_seq_idx ON deliveries (recipient, seq) WHERE seq IS NOT NULL;
CREATE INDEX deliveries_recipient_seq_idx1 ON deliveries (recipient, seq) WHERE settled_at IS NULL;
CREATE INDEX deliveries_expires_at_idx ON deliveries (expires_at) WHERE settled_at IS NULL AND expires_at IS NOT NULL;
CREATE INDEX deliveries_message_id_idx ON deliveries (message_id) WHERE state = 'dead'::text;
CREATE INDEX deliveries_recipient_idx ON deliveries (recipient) WHERE state = 'held'::text;
CREATE INDEX deliveries_unusual_idx ON deliveries (recipient, seq) WHERE settled_at IS NULL AND (priority <> 'normal'::text OR from_person);
CREATE INDEX deliveries_alerts_idx ON deliveries (message_id) WHERE alert AND settled_at IS NULL;

-- The outcome of each send, by its ID and key. A row outlives its message, so that a late retry is recognised.
CREATE TABLE sends (
    id          uuid NOT NULL,
    sender      text NOT NULL,
    key         text,
    fingerprint bytea NOT NULL,
    message_id  uuid NOT NULL,  -- differs from id if it repeated an earlier send
    refused     jsonb,  -- the recipients that a broadcast did not reach
    error       jsonb,
    cancelled   text,
    final_state text,  -- set when the message is dropped
    decided_at  timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (id)
);
CREATE UNIQUE INDEX sends_sender_key_idx ON sends (sender, key) WHERE key IS NOT NULL;
CREATE INDEX sends_decided_at_idx ON sends (decided_at);
CREATE INDEX sends_right_idx ON sends ("right"(id::text, 8)) WHERE id <> message_id OR error IS NOT NULL OR cancelled IS NOT NULL OR final_state IS NOT NULL;

-- What a host must do about deliveries that it may already hold. It acknowledges each by number.
CREATE TABLE directives (
    number     bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    host       text NOT NULL,
    kind       text NOT NULL,
    session    text NOT NULL,
    message_id uuid,
    seq        bigint,
    epoch      bigint,
    PRIMARY KEY (number)
);
CREATE INDEX directives_host_number_idx ON directives (host, number);

-- Messages that need a result.
CREATE TABLE tasks (
    id             uuid NOT NULL,
    thread         uuid NOT NULL,
    sender         text NOT NULL,
    owner          text,  -- while it waits: whom it is for, or null for any member of its queue
    state          text NOT NULL,
    progress       text,
    deadline       timestamptz,
    last_move      uuid,  -- the reply that brought this state
    last_content   bytea,  -- that reply's fingerprint
    opened_up      double precision NOT NULL DEFAULT uptime(),
    moved_up       double precision NOT NULL DEFAULT uptime(),
    deadline_told  boolean NOT NULL DEFAULT false,
    stall_told     boolean NOT NULL DEFAULT false,
    owner_expired  boolean NOT NULL DEFAULT false,  -- it was cancelled only because its owner expired, so a late answer still ends it
    reminded_up    double precision,
    silence_told   boolean NOT NULL DEFAULT false,  -- its sender has heard that the reminder brought no answer
    queue          text,  -- as +NAME@WORKSPACE, if it is a job
    claims         jsonb,  -- the claims that are lent to whoever owns it
    has_dependents boolean NOT NULL DEFAULT false,
    lost_attempts  integer NOT NULL DEFAULT 0,
    former_owners  text[],
    declined_by    text[],
    reason         text,  -- why it was cancelled, or ran out of attempts
    PRIMARY KEY (id),
    FOREIGN KEY (id) REFERENCES messages(id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX tasks_sender_idx ON tasks (sender) WHERE state = ANY (ARRAY['open'::text, 'accepted'::text]);
CREATE INDEX tasks_deadline_idx ON tasks (deadline) WHERE (state = ANY (ARRAY['open'::text, 'accepted'::text])) AND NOT deadline_told;
CREATE INDEX tasks_moved_up_idx ON tasks (moved_up) WHERE state = 'failed'::text;
CREATE INDEX tasks_waiting_sender_idx ON tasks (sender, opened_up) WHERE state = 'waiting'::text;
CREATE INDEX tasks_waiting_owner_idx ON tasks (owner) WHERE state = 'waiting'::text AND owner IS NOT NULL;
CREATE INDEX tasks_waiting_deadline_idx ON tasks (deadline) WHERE state = 'waiting'::text AND NOT deadline_told AND deadline IS NOT NULL;
CREATE INDEX tasks_running_jobs_idx ON tasks (owner) WHERE (state = ANY (ARRAY['open'::text, 'accepted'::text])) AND queue IS NOT NULL;
CREATE INDEX tasks_overdue_idx ON tasks (deadline) WHERE deadline_told AND (state = ANY (ARRAY['waiting'::text, 'open'::text, 'accepted'::text]));
CREATE INDEX tasks_thread_idx ON tasks (thread) WHERE (state = ANY (ARRAY['open'::text, 'accepted'::text])) AND thread IS NOT NULL;
CREATE INDEX tasks_owner_idx ON tasks (owner) WHERE (state = ANY (ARRAY['open'::text, 'accepted'::text])) AND owner IS NOT NULL;

-- Who is blocked on whose answer, so that any replica can see a deadlock.
CREATE TABLE waits (
    call       uuid NOT NULL,
    message_id uuid NOT NULL,
    "position" bigint NOT NULL,
    session    text NOT NULL,
    awaited    text NOT NULL,
    until      timestamptz NOT NULL,
    PRIMARY KEY (call, message_id)
);
CREATE INDEX waits_session_idx ON waits (session);

-- A workspace for path claims, and the empty string for all other keys. Each grant locks its row.
CREATE TABLE claim_scopes (
    scope   text NOT NULL,
    fence   bigint NOT NULL,
    ahead   bigint NOT NULL DEFAULT 0,  -- how many microseconds fences are ahead of the clock, since that was set back
    version bigint NOT NULL DEFAULT 0,  -- counts the changes to a workspace's path claims
    PRIMARY KEY (scope)
);

-- Who holds which work or files.
CREATE TABLE claims (
    scope         text NOT NULL,
    key           text NOT NULL,
    owner         text NOT NULL,
    note          text,
    fence         bigint NOT NULL,
    claimed_at    timestamptz NOT NULL,
    renewed_at    timestamptz NOT NULL DEFAULT clock(),
    renewed_up    double precision NOT NULL DEFAULT uptime(),
    ttl           double precision,
    grace         double precision NOT NULL,  -- with no ttl: how long it outlasts its holder's presence
    task          uuid,  -- the task that it was handed over with
    is_file       boolean NOT NULL DEFAULT false,
    folding       text,  -- what its claimant's file system ignores in a name
    earlier_tasks uuid[] NOT NULL DEFAULT '{}'::uuid[],  -- the tasks that it was handed over with before that one, oldest first
    was_free      boolean NOT NULL DEFAULT false,  -- nobody held it before the first of those tasks
    made_on       text,  -- the host on which a person made it. They may be running scripts on several
    stop          uuid,  -- the message that tells its holder to stop. It goes back once they have seen that
    lender_ttl    double precision,  -- while it is lent: the ttl that it gets again when it goes back
    stem          text COLLATE "C" GENERATED ALWAYS AS (claim_stem(key)) STORED,
    review_up     double precision NOT NULL DEFAULT 0,  -- with no ttl: the earliest time at which it can run out
    PRIMARY KEY (scope, key),
    FOREIGN KEY (owner) REFERENCES sessions(id) ON DELETE CASCADE
);
CREATE INDEX claims_task_idx ON claims (task) WHERE task IS NOT NULL;
CREATE INDEX claims_stop_idx ON claims (stop) WHERE stop IS NOT NULL;
CREATE INDEX claims_owner_idx ON claims (owner, key);
CREATE INDEX claims_stem_idx ON claims (scope, stem) WHERE scope <> ''::text;
CREATE INDEX claims_fence_idx ON claims (fence);
CREATE INDEX claims_review_up_idx ON claims (review_up) WHERE ttl IS NULL;
CREATE INDEX claims_end_idx ON claims ((timezone('UTC'::text, renewed_at) + ttl * '00:00:01'::interval)) WHERE ttl IS NOT NULL;

-- Labels that were written in double brackets.
CREATE TABLE entities (
    id    text NOT NULL,
    label text NOT NULL,
    type  smallint,
    PRIMARY KEY (id)
);

-- The messages, names and claims that refer to an entity.
CREATE TABLE mentions (
    entity     text NOT NULL,
    number     bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    kind       text NOT NULL,
    session    text NOT NULL,
    text       text NOT NULL,
    message_id uuid,
    at         timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (entity, number),
    FOREIGN KEY (message_id) REFERENCES messages(id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX mentions_message_id_idx ON mentions (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX mentions_at_idx ON mentions (at) WHERE message_id IS NULL;
CREATE INDEX mentions_number_idx ON mentions (number);

-- Rooms. Their settings hold only what has been set.
CREATE TABLE rooms (
    name     text NOT NULL,
    topic    text,
    settings jsonb NOT NULL DEFAULT '{}'::jsonb,
    PRIMARY KEY (name)
);

-- Who is in which room.
CREATE TABLE members (
    room    text NOT NULL,
    session text NOT NULL,
    PRIMARY KEY (room, session),
    FOREIGN KEY (room) REFERENCES rooms(name),
    FOREIGN KEY (session) REFERENCES sessions(id) ON DELETE CASCADE
);
CREATE INDEX members_session_idx ON members (session);

-- Emoji on posts.
CREATE TABLE reactions (
    message_id uuid NOT NULL,
    emoji      text NOT NULL,
    session    text NOT NULL,
    name       text NOT NULL,
    told_by    uuid NOT NULL,  -- the quiet message that carried it
    PRIMARY KEY (message_id, emoji, session),
    FOREIGN KEY (message_id) REFERENCES messages(id) ON DELETE CASCADE
);

-- The rooms in which a task shows its moves.
CREATE TABLE task_flows (
    task uuid NOT NULL,
    room text NOT NULL,
    PRIMARY KEY (task, room),
    FOREIGN KEY (task) REFERENCES tasks(id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
);

-- What the guards remember. Locks on the inboxes of a and b guard a row.
CREATE TABLE guard_states (
    a          text NOT NULL,
    b          text NOT NULL,  -- the second session of a pair, greater than a. Empty if the row is about one session
    guard      text NOT NULL,
    room       text NOT NULL,
    state      jsonb NOT NULL,
    holds      boolean NOT NULL,
    due_at     timestamptz,  -- when it stops holding by itself
    touched_at timestamptz NOT NULL DEFAULT clock(),
    told       boolean NOT NULL DEFAULT false,  -- a person has heard of this hold
    PRIMARY KEY (a, b, guard, room)
);
CREATE INDEX guard_states_guard_room_idx ON guard_states (guard, room);
CREATE INDEX guard_states_b_idx ON guard_states (b) WHERE guard = 'loop'::text;
CREATE INDEX guard_states_guard_idx ON guard_states (guard) WHERE holds;
CREATE INDEX guard_states_due_at_idx ON guard_states (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX guard_states_touched_at_idx ON guard_states (touched_at);

-- Invitations to join, one for each host name. A new one withdraws the last.
CREATE TABLE invitations (
    host       text NOT NULL,
    digest     bytea NOT NULL,
    expires_at timestamptz NOT NULL,
    used_for   bytea,  -- the credential that it was exchanged for
    PRIMARY KEY (host),
    UNIQUE (digest)
);

-- The private CA. It is here so that every replica and every backup has it.
CREATE TABLE authority (
    singleton   boolean NOT NULL DEFAULT true,
    certificate text NOT NULL,
    private_key text NOT NULL,
    PRIMARY KEY (singleton),
    CHECK (singleton)
);

-- Each run of a daemon. Two of one host whose lives overlap are clones.
CREATE TABLE daemons (
    number     bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    host       text NOT NULL,
    ticket     text NOT NULL,
    peer       text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT clock(),
    seen_at    timestamptz NOT NULL DEFAULT clock(),
    run        text NOT NULL DEFAULT ''::text,
    PRIMARY KEY (number),
    FOREIGN KEY (host) REFERENCES hosts(name)
);
CREATE INDEX daemons_host_idx ON daemons (host);

-- A link to the web board, and then the sign-in that it became.
CREATE TABLE sign_ins (
    digest     bytea NOT NULL,
    credential bytea NOT NULL,
    person     text NOT NULL,
    is_link    boolean NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (digest),
    FOREIGN KEY (credential) REFERENCES credentials(digest) ON DELETE CASCADE,
    FOREIGN KEY (person) REFERENCES sessions(id) ON DELETE CASCADE
);
CREATE INDEX sign_ins_credential_idx ON sign_ins (credential);
CREATE INDEX sign_ins_person_idx ON sign_ins (person);
CREATE INDEX sign_ins_expires_at_idx ON sign_ins (expires_at);

-- How far each host's batches have come. A restore takes that back, which is how the host finds out.
CREATE TABLE journals (
    host         text NOT NULL,
    "position"   bigint NOT NULL,
    earlier      bigint[] NOT NULL DEFAULT '{}'::bigint[],  -- the last few positions, latest first
    caught_up_in text,  -- the last run() in which the host said that it had nothing left to send
    PRIMARY KEY (host)
) WITH (fillfactor=10);

-- What a session has lost by expiry, until it is told. It outlasts the session's row.
CREATE TABLE lapses (
    session text NOT NULL,
    kind    text NOT NULL,  -- standing, alias, room, queue, claim, owed (a task of its own) or awaited (one that it sent)
    name    text NOT NULL,
    at      timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (session, kind, name)
);
CREATE INDEX lapses_at_idx ON lapses (at);
CREATE INDEX lapses_session_idx ON lapses (session) WHERE kind = 'claim'::text;

-- Which workspace a repository belongs to.
CREATE TABLE projects (
    mark      text NOT NULL,  -- the hash of an origin, or a root commit
    workspace text NOT NULL,
    PRIMARY KEY (mark)
);
CREATE INDEX projects_workspace_idx ON projects (workspace);

-- The entries that people have taken off the list of what needs them. Each is kept while its cause lasts.
CREATE TABLE dismissals (
    user_name  text NOT NULL,
    key        text NOT NULL,
    checked_at timestamptz NOT NULL DEFAULT clock(),  -- when its cause was last found to be still there
    PRIMARY KEY (user_name, key)
);
CREATE INDEX dismissals_checked_at_idx ON dismissals (checked_at);

-- The ways to notify a person, with a row for each host that offers one.
CREATE TABLE channels (
    user_name    text NOT NULL,  -- empty for a service that is notified for every user
    name         text NOT NULL,  -- desktop, or a hash of the command or the URL
    host         text NOT NULL,  -- empty for an outside service, which the coordinator notifies
    kind         text NOT NULL,
    leased_until timestamptz,
    failure      text,
    failed_at    timestamptz,
    PRIMARY KEY (user_name, name, host)
);
CREATE INDEX channels_host_idx ON channels (host);

-- Which channel has shown which entry of the list of what needs a person.
CREATE TABLE notified (
    user_name  text NOT NULL,
    channel    text NOT NULL,
    need       text NOT NULL,
    checked_at timestamptz NOT NULL DEFAULT clock(),  -- when the entry was last found to be still listed
    PRIMARY KEY (user_name, channel, need)
);
CREATE INDEX notified_checked_at_idx ON notified (checked_at);

-- Withdrawn credentials, invitations and sign-ins. Each coordinator keeps a copy on its own disk.
CREATE TABLE revocations (
    digest bytea NOT NULL,
    at     timestamptz NOT NULL,  -- it is refused from then on
    PRIMARY KEY (digest)
);

-- Which agent is blocked on whose claim, so that any replica can see a deadlock.
CREATE TABLE claim_waits (
    call    uuid NOT NULL,
    session text NOT NULL,
    key     text NOT NULL,
    holder  text NOT NULL,
    since   timestamptz NOT NULL DEFAULT clock_timestamp(),
    until   timestamptz NOT NULL,
    PRIMARY KEY (call)
);
CREATE INDEX claim_waits_session_idx ON claim_waits (session);

-- The runs of positions whose messages are in the search index.
CREATE TABLE search_segments (
    first          bigint NOT NULL,
    last           bigint NOT NULL,
    latest_sent_at timestamptz NOT NULL,
    review_at      timestamptz NOT NULL,  -- when it is written again, without what retention has deleted
    PRIMARY KEY (first)
);
CREATE INDEX search_segments_review_at_idx ON search_segments (review_at);

-- Which messages of a segment have a word, a pair of words, or a label.
CREATE TABLE search_postings (
    segment bigint NOT NULL,
    key     text COLLATE "C" NOT NULL,
    offsets bytea NOT NULL,  -- those messages' positions, counted from the segment's first, as a list or a bitmap
    PRIMARY KEY (key, segment)
);
CREATE INDEX search_postings_segment_idx ON search_postings (segment);

-- The history of claims, for the log. Events are numbered with the messages, so the log has one cursor.
CREATE TABLE claim_events (
    "position" bigint NOT NULL DEFAULT nextval('messages_position_seq'::regclass),
    at         timestamptz NOT NULL DEFAULT clock(),
    event      text NOT NULL,
    scope      text NOT NULL,
    key        text NOT NULL,
    workspace  text NOT NULL,  -- the workspace of a path claim, or else of the session
    session    text NOT NULL,  -- who got or lost the claim, with its name at the time
    name       text,
    other      text,  -- who had it before it was passed on, or who broke it
    other_name text,
    PRIMARY KEY ("position")
);
CREATE INDEX claim_events_at_idx ON claim_events (at);

-- What sessions used to be called, for history. It outlasts a session's row.
CREATE TABLE former_names (
    session text NOT NULL,
    name    text NOT NULL,
    until   timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (session, until)
);
CREATE INDEX former_names_until_idx ON former_names (until);

-- The contents of attachments. Each is stored once, however many messages name it.
CREATE TABLE files (
    id        uuid NOT NULL DEFAULT gen_random_uuid(),
    sha256    text,  -- null until the last byte has come
    size      bigint,
    review_at timestamptz NOT NULL DEFAULT clock() + '1 day'::interval,  -- it is deleted then, unless a message names it
    PRIMARY KEY (id),
    UNIQUE (sha256)
);
CREATE INDEX files_review_at_idx ON files (review_at);

-- A file's bytes, in pieces that a coordinator can hold in memory.
CREATE TABLE file_chunks (
    file   uuid NOT NULL,
    number integer NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (file, number),
    FOREIGN KEY (file) REFERENCES files(id) ON DELETE CASCADE
);

-- The hosts and tokens that have uploaded a file, and so may attach it by its hash.
CREATE TABLE uploads (
    file uuid NOT NULL,
    host text NOT NULL,
    PRIMARY KEY (file, host),
    FOREIGN KEY (file) REFERENCES files(id) ON DELETE CASCADE
);

-- Which file goes with which message. A file that an envelope names and that has no row here has been removed.
CREATE TABLE attachments (
    message_id uuid NOT NULL,
    name       text NOT NULL,
    file       uuid NOT NULL,
    review_at  timestamptz NOT NULL,  -- when retention next looks at it
    PRIMARY KEY (message_id, name),
    FOREIGN KEY (file) REFERENCES files(id),
    FOREIGN KEY (message_id) REFERENCES messages(id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX attachments_file_idx ON attachments (file);
CREATE INDEX attachments_review_at_idx ON attachments (review_at);

-- Which task comes after which.
CREATE TABLE dependencies (
    task  uuid NOT NULL,
    needs uuid NOT NULL,
    PRIMARY KEY (task, needs),
    FOREIGN KEY (needs) REFERENCES tasks(id) ON DELETE CASCADE,
    FOREIGN KEY (task) REFERENCES tasks(id) ON DELETE CASCADE
);
CREATE INDEX dependencies_needs_idx ON dependencies (needs);

-- One for each waiting task. Those that are blocked stay out of the index that dispatch reads.
CREATE TABLE backlog (
    id         uuid NOT NULL,
    queue      text NOT NULL,  -- empty if it is for one session
    rank       bigint NOT NULL,  -- the lowest goes first
    unmet      integer NOT NULL,  -- how many of its dependencies are not done
    claim      text,  -- the fence and scope of the claim that it was last found to wait for
    behind     uuid,  -- the earlier task that it waits for, because their claims overlap
    in_line    boolean NOT NULL DEFAULT false,  -- later tasks that overlap it must wait for it
    refusal    text,  -- 'some' once a member has declined it; 'all' once all have, and its sender has been told
    expires_at timestamptz,
    PRIMARY KEY (id),
    FOREIGN KEY (behind) REFERENCES backlog(id) ON DELETE SET NULL,
    FOREIGN KEY (id) REFERENCES tasks(id) ON DELETE CASCADE
);
CREATE INDEX backlog_ready_idx ON backlog (queue, rank) WHERE unmet = 0 AND claim IS NULL AND behind IS NULL;
CREATE INDEX backlog_line_idx ON backlog (rank) WHERE in_line;
CREATE INDEX backlog_claim_idx ON backlog (claim) WHERE claim IS NOT NULL;
CREATE INDEX backlog_behind_idx ON backlog (behind) WHERE behind IS NOT NULL;
CREATE INDEX backlog_refusal_idx ON backlog (refusal) WHERE refusal IS NOT NULL;
CREATE INDEX backlog_expires_at_idx ON backlog (expires_at) WHERE expires_at IS NOT NULL;

-- Who takes jobs from which queue. A queue exists while it has a member or a job.
CREATE TABLE queue_members (
    queue      text NOT NULL,
    session    text NOT NULL,
    offered_at timestamptz NOT NULL DEFAULT clock(),  -- when it joined, or was last given a job: members take turns
    PRIMARY KEY (queue, session),
    FOREIGN KEY (session) REFERENCES sessions(id) ON DELETE CASCADE
);
CREATE INDEX queue_members_session_idx ON queue_members (session);

-- A spawn, peek or stop, on its way to the worker's host and back.
CREATE TABLE worker_requests (
    id        uuid NOT NULL,
    host      text NOT NULL,
    sender    text NOT NULL,
    workspace text NOT NULL,
    operation text NOT NULL,
    request   text NOT NULL,
    task      text,  -- a spawn's first task. A row that has one is kept, for a worker that starts late
    due_at    timestamptz NOT NULL,  -- its sender waits until then, and no host is given it later
    taken     boolean NOT NULL DEFAULT false,
    answer    text,
    PRIMARY KEY (id)
);
CREATE INDEX worker_requests_host_due_at_idx ON worker_requests (host, due_at) WHERE NOT taken;
CREATE INDEX worker_requests_due_at_idx ON worker_requests (due_at);

-- The path claims that have lately been granted, changed or dropped, for the streams.
CREATE TABLE claim_changes (
    scope   text NOT NULL,
    key     text NOT NULL,
    version bigint NOT NULL,
    at_up   double precision NOT NULL DEFAULT uptime(),
    PRIMARY KEY (scope, key)
);
CREATE INDEX claim_changes_version_idx ON claim_changes (scope, version);
CREATE INDEX claim_changes_at_up_idx ON claim_changes (at_up);

-- The rooms that are tied to a group on a Nostr relay.
CREATE TABLE room_links (
    room        text NOT NULL,
    id          uuid NOT NULL DEFAULT gen_random_uuid(),  -- what a bridge calls it. Each link has a new one, so no post goes to an earlier relay
    relay       text NOT NULL,
    group_id    text NOT NULL,
    invite      text,
    linked_at   timestamptz NOT NULL DEFAULT clock(),
    bridge      text,  -- the host whose bridge carries it
    reported_at timestamptz,
    problem     text,
    read_until  bigint NOT NULL DEFAULT 0,  -- a Unix time. Every event that the relay had by then has been handled
    PRIMARY KEY (room),
    FOREIGN KEY (room) REFERENCES rooms(name),
    UNIQUE (id),
    UNIQUE (relay, group_id)
);

-- The Nostr keys that are allowed in each room. They are its members while it is linked.
CREATE TABLE guests (
    room       text NOT NULL,
    key        text NOT NULL,
    session    text NOT NULL,
    allowed_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (room, key),
    FOREIGN KEY (room) REFERENCES rooms(name),
    FOREIGN KEY (session) REFERENCES sessions(id) ON DELETE CASCADE
);
CREATE INDEX guests_session_idx ON guests (session);

-- Each post and reaction of a linked room, with its event on the relay.
CREATE TABLE crossings (
    message_id uuid NOT NULL,
    "position" bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    link       uuid NOT NULL,
    state      text NOT NULL,
    reason     text,
    event      text,
    author     text,  -- the key that signed that event
    signed     text,  -- the whole event while it is on its way, so that a retry is the same event
    retracts   text,  -- for a reaction that was taken back: the event to delete
    retry_at   timestamptz,  -- when to offer it again, if the relay has not admitted its key
    PRIMARY KEY (message_id),
    FOREIGN KEY (message_id) REFERENCES messages(id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX crossings_link_position_idx ON crossings (link, "position") WHERE state = 'waiting'::text;
CREATE INDEX crossings_event_idx ON crossings (event) WHERE event IS NOT NULL;

-- Sessions, with their presence and their count of undelivered mail.
CREATE VIEW session_states AS
 SELECT s.id, s.host, s.former_hosts, s.kind, s.harness, s.evidence, s.user_name, s.workspace,
    s.alias, s.launch_alias, s.display_name, s.folder, s.branch, s.rank, s.visibility, s.standing,
    s.successor, p.seen_at, p.seen_up, p.activity_up,
    i.pending + i.pending_quiet + i.held AS undelivered, p.live_until > clock() AS live,
        CASE
            WHEN p.live_until > clock() THEN COALESCE(p.activity, 'live'::text)
            WHEN p.exited OR h.live_until > clock() THEN 'gone'::text
            ELSE 'unreachable'::text
        END AS presence,
    i.wakes, i.wake_cap, clock() AS now
   FROM sessions s
     JOIN presence p ON p.session = s.id
     JOIN inboxes i ON i.session = s.id
     JOIN hosts h ON h.name = s.host;

-- Deliveries, with the state received worked out. A receipt moves one cursor, and rewrites none.
CREATE VIEW delivery_states AS
 SELECT d.message_id, d.recipient, d.seq, d.priority, d.settled_at, d.evidence, d.reason, d.doorbell,
    d.head,
        CASE
            WHEN d.state = 'accepted'::text AND d.seq <= i.cursor THEN 'received'::text
            ELSE d.state
        END AS state
   FROM deliveries d
     LEFT JOIN inboxes i ON i.session = d.recipient;

-- Tasks that still need their owner.
CREATE VIEW open_tasks AS
 SELECT tasks.id, tasks.thread, tasks.sender, tasks.owner, tasks.state, tasks.progress,
    tasks.deadline, tasks.last_move, tasks.last_content, tasks.opened_up, tasks.moved_up,
    tasks.deadline_told, tasks.stall_told, tasks.owner_expired, tasks.reminded_up,
    tasks.silence_told, tasks.queue, tasks.claims, tasks.has_dependents, tasks.lost_attempts,
    tasks.former_owners, tasks.declined_by, tasks.reason
   FROM tasks
  WHERE tasks.state = ANY (ARRAY['open'::text, 'accepted'::text]);

-- Sessions, with the name and standing of whoever acts for each: itself, or its successor.
CREATE VIEW callers AS
 SELECT s.id, s.host, s.former_hosts, s.kind, s.user_name, s.workspace, s.standing, s.successor,
    (h.alias || '@'::text) || h.workspace AS name, h.standing = 'ended'::text AS heir_ended,
    s.standing = 'ended'::text AND ( SELECT true
           FROM lapses
          WHERE lapses.session = s.id AND lapses.kind = 'standing'::text
         LIMIT 1) AS expired
   FROM sessions s
     JOIN sessions h ON h.id = COALESCE(s.successor, s.id);

-- Whom each alias leads to.
CREATE VIEW alias_holders AS
 SELECT a.workspace AS place, a.name,
    date_part('epoch'::text, clock() - a.changed_hands_at) AS taken_over_for, s.id, s.alias,
    s.workspace, s.standing
   FROM aliases a
     JOIN sessions s ON s.id = a.session;

-- For each session: itself, or its successor.
CREATE VIEW heirs AS
 SELECT s.id AS asked, h.id, h.standing
   FROM sessions s
     JOIN sessions h ON h.id = COALESCE(s.successor, s.id);

-- Tasks that are open or waiting.
CREATE VIEW unfinished_tasks AS
 SELECT open_tasks.id, open_tasks.thread, open_tasks.sender, open_tasks.owner, open_tasks.state,
    open_tasks.progress, open_tasks.deadline, open_tasks.last_move, open_tasks.last_content,
    open_tasks.opened_up, open_tasks.moved_up, open_tasks.deadline_told, open_tasks.stall_told,
    open_tasks.owner_expired, open_tasks.reminded_up, open_tasks.silence_told, open_tasks.queue,
    open_tasks.claims, open_tasks.has_dependents, open_tasks.lost_attempts, open_tasks.former_owners,
    open_tasks.declined_by, open_tasks.reason
   FROM open_tasks
UNION ALL
 SELECT tasks.id, tasks.thread, tasks.sender, tasks.owner, tasks.state, tasks.progress,
    tasks.deadline, tasks.last_move, tasks.last_content, tasks.opened_up, tasks.moved_up,
    tasks.deadline_told, tasks.stall_told, tasks.owner_expired, tasks.reminded_up,
    tasks.silence_told, tasks.queue, tasks.claims, tasks.has_dependents, tasks.lost_attempts,
    tasks.former_owners, tasks.declined_by, tasks.reason
   FROM tasks
  WHERE tasks.state = 'waiting'::text;

-- The members of queues, and whether each is free.
CREATE VIEW member_states AS
 SELECT m.queue, m.session, m.offered_at,
    COALESCE((s.alias || '@'::text) || s.workspace, s.id) AS name, i.wakes, i.wake_cap,
        CASE
            WHEN p.exited OR p.live_until <= clock() OR (( SELECT hosts.reachable_until_up
               FROM hosts
              WHERE hosts.name = i.host)) <= (( SELECT uptime() AS uptime)) THEN 'gone'::text
            WHEN i.resting THEN 'resting'::text
            WHEN p.activity = ANY (ARRAY['working'::text, 'waiting'::text]) THEN p.activity
            WHEN ( SELECT true
               FROM open_tasks
              WHERE open_tasks.owner = m.session AND open_tasks.queue IS NOT NULL
             LIMIT 1) THEN 'occupied'::text
            ELSE 'free'::text
        END AS state
   FROM queue_members m
     JOIN sessions s ON s.id = m.session
     JOIN presence p ON p.session = m.session
     JOIN inboxes i ON i.session = m.session;

-- Claims, with their expiry, and the job that each is lent to.
CREATE VIEW claim_states AS
 SELECT c.scope, c.key, c.owner, c.note, c.fence, c.claimed_at, c.renewed_at, c.renewed_up, c.ttl,
    c.grace, c.task, c.is_file, c.folding, c.earlier_tasks, c.was_free, c.made_on, c.stop,
    c.lender_ttl, s.host, s.folder, (s.alias || '@'::text) || s.workspace AS owner_alias,
    COALESCE(c.renewed_at + c.ttl * '00:00:01'::interval, clock() + (GREATEST(p.live_until_up, c.renewed_up) + c.grace - (( SELECT uptime() AS uptime))) * '00:00:01'::interval) AS expires_at,
    ( SELECT tasks.id::text AS id
           FROM tasks
          WHERE tasks.id = c.task AND tasks.queue IS NOT NULL) AS job
   FROM claims c
     JOIN sessions s ON s.id = c.owner
     JOIN presence p ON p.session = c.owner;

-- What the coordinator inserts in messages, many rows at a time.
CREATE TYPE new_message AS (
    id          uuid,
    sender      text,
    subject     text,
    type        text,
    priority    text,
    re          uuid,
    thread      uuid,
    move        text,
    room        text,
    is_reaction boolean,
    sent_at     timestamptz,
    tail        text
);

-- What the coordinator inserts in deliveries, many rows at a time.
CREATE TYPE new_delivery AS (
    message_id  uuid,
    recipient   text,
    priority    text,
    signal      text,
    from_person boolean,
    alert       boolean,
    expires_at  timestamptz,
    head        text,
    seq         bigint,
    state       text,
    settled_at  timestamptz,
    reason      text
);

-- What the coordinator inserts in sends, many rows at a time.
CREATE TYPE new_send AS (
    id          uuid,
    sender      text,
    key         text,
    fingerprint bytea,
    message_id  uuid,
    refused     text,
    error       text,
    cancelled   text
);
