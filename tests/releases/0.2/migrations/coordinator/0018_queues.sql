-- A task may wait, for other tasks or in a queue, and may change hands.
ALTER TABLE tasks ALTER COLUMN owner DROP NOT NULL,
    ADD COLUMN queue          text,
    ADD COLUMN claims         jsonb,
    ADD COLUMN has_dependents boolean NOT NULL DEFAULT false,
    ADD COLUMN lost_attempts  integer NOT NULL DEFAULT 0,
    ADD COLUMN former_owners  text[],
    ADD COLUMN declined_by    text[],
    ADD COLUMN reason         text;
COMMENT ON COLUMN tasks.owner IS 'while it waits: whom it is for, or null for any member of its queue';
COMMENT ON COLUMN tasks.queue IS 'as +NAME@WORKSPACE, if it is a job';
COMMENT ON COLUMN tasks.claims IS 'the claims that are lent to whoever owns it';
COMMENT ON COLUMN tasks.reason IS 'why it was cancelled, or ran out of attempts';
UPDATE tasks SET claims = (
    SELECT jsonb_agg(jsonb_build_array(scope, key, is_file, folding)) FROM claims c
    WHERE c.task = tasks.id OR tasks.id = ANY(c.earlier_tasks)
) WHERE state IN ('open', 'accepted');
CREATE INDEX tasks_waiting_sender_idx ON tasks (sender, opened_up) WHERE state = 'waiting';
CREATE INDEX tasks_waiting_owner_idx ON tasks (owner) WHERE state = 'waiting' AND owner IS NOT NULL;
CREATE INDEX tasks_waiting_deadline_idx ON tasks (deadline)
    WHERE state = 'waiting' AND NOT deadline_told AND deadline IS NOT NULL;
CREATE INDEX tasks_running_jobs_idx ON tasks (owner) WHERE state IN ('open', 'accepted') AND queue IS NOT NULL;
CREATE OR REPLACE VIEW open_tasks AS SELECT * FROM tasks WHERE state IN ('open', 'accepted');
CREATE VIEW unfinished_tasks AS SELECT * FROM open_tasks UNION ALL SELECT * FROM tasks WHERE state = 'waiting';
COMMENT ON VIEW unfinished_tasks IS 'Tasks that are open or waiting.';

CREATE TABLE dependencies (
    task  uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,
    needs uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,
    PRIMARY KEY (task, needs)
);
CREATE INDEX ON dependencies (needs);
COMMENT ON TABLE dependencies IS 'Which task comes after which.';

CREATE TABLE backlog (
    id         uuid PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    queue      text NOT NULL,
    rank       bigint NOT NULL,
    unmet      integer NOT NULL,
    claim      text,
    behind     uuid REFERENCES backlog ON DELETE SET NULL,
    in_line    boolean NOT NULL DEFAULT false,
    refusal    text,
    expires_at timestamptz
);
CREATE INDEX backlog_ready_idx ON backlog (queue, rank) WHERE unmet = 0 AND claim IS NULL AND behind IS NULL;
CREATE INDEX backlog_line_idx ON backlog (rank) WHERE in_line;
CREATE INDEX ON backlog (claim) WHERE claim IS NOT NULL;
CREATE INDEX ON backlog (behind) WHERE behind IS NOT NULL;
CREATE INDEX ON backlog (refusal) WHERE refusal IS NOT NULL;
CREATE INDEX ON backlog (expires_at) WHERE expires_at IS NOT NULL;
COMMENT ON TABLE backlog IS 'One for each waiting task. Those that are blocked stay out of the index that dispatch reads.';
COMMENT ON COLUMN backlog.queue IS 'empty if it is for one session';
COMMENT ON COLUMN backlog.rank IS 'the lowest goes first';
COMMENT ON COLUMN backlog.unmet IS 'how many of its dependencies are not done';
COMMENT ON COLUMN backlog.claim IS 'the fence and scope of the claim that it was last found to wait for';
COMMENT ON COLUMN backlog.behind IS 'the earlier task that it waits for, because their claims overlap';
COMMENT ON COLUMN backlog.in_line IS 'later tasks that overlap it must wait for it';
COMMENT ON COLUMN backlog.refusal IS
    '''some'' once a member has declined it; ''all'' once all have, and its sender has been told';

CREATE TABLE queue_members (
    queue      text NOT NULL,
    session    text NOT NULL REFERENCES sessions ON DELETE CASCADE,
    offered_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (queue, session)
);
CREATE INDEX ON queue_members (session);
COMMENT ON TABLE queue_members IS 'Who takes jobs from which queue. A queue exists while it has a member or a job.';
COMMENT ON COLUMN queue_members.offered_at IS 'when it joined, or was last given a job: members take turns';

ALTER TABLE inboxes ADD COLUMN resting boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN inboxes.resting IS 'it lost a job by silence, and gets no other until it acts';

CREATE VIEW member_states AS
SELECT m.queue, m.session, m.offered_at, coalesce(s.alias || '@' || s.workspace, s.id) AS name, i.wakes, i.wake_cap,
       CASE WHEN p.exited OR p.live_until <= clock()
                 OR (SELECT reachable_until_up FROM hosts WHERE name = i.host) <= (SELECT uptime()) THEN 'gone'
            WHEN i.resting THEN 'resting'
            WHEN p.activity IN ('working', 'waiting') THEN p.activity
            WHEN (SELECT true FROM open_tasks WHERE owner = m.session AND queue IS NOT NULL LIMIT 1) THEN 'occupied'
            ELSE 'free' END AS state
FROM queue_members m JOIN sessions s ON s.id = m.session JOIN presence p ON p.session = m.session
JOIN inboxes i ON i.session = m.session;
COMMENT ON VIEW member_states IS 'The members of queues, and whether each is free.';

ALTER TABLE claims ADD COLUMN lender_ttl double precision;
COMMENT ON COLUMN claims.lender_ttl IS 'while it is lent: the ttl that it gets again when it goes back';
DROP VIEW claim_states;
CREATE VIEW claim_states AS
SELECT c.*, s.host, s.folder, s.alias || '@' || s.workspace AS owner_alias,
       coalesce(c.renewed_at + c.ttl * interval '1 second',
                clock() + (greatest(p.live_until_up, c.renewed_up) + c.grace - (SELECT uptime()))
                          * interval '1 second') AS expires_at,
       (SELECT id::text FROM tasks WHERE id = c.task AND queue IS NOT NULL) AS job
FROM claims c JOIN sessions s ON s.id = c.owner JOIN presence p ON p.session = c.owner;
COMMENT ON VIEW claim_states IS 'Claims, with their expiry, and the job that each is lent to.';

-- Thousands of unread results must not slow the search for a stale ack, or for mail that ends a wait.
CREATE INDEX deliveries_unusual_idx ON deliveries (recipient, seq)
    WHERE settled_at IS NULL AND (priority <> 'normal' OR from_person);

-- After a restore, jobs wait until hosts have sent again what was forgotten.
ALTER TABLE journals ADD COLUMN caught_up_in text;
COMMENT ON COLUMN journals.caught_up_in IS 'the last run() in which the host said that it had nothing left to send';
ALTER TABLE coordinator ADD COLUMN restored_at timestamptz;
COMMENT ON COLUMN coordinator.restored_at IS 'when the database was last found to have lost commits';
