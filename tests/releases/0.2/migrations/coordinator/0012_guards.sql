-- A person hears of what a guard holds, and a stopped loop goes on by itself.
ALTER TABLE guard_states ADD COLUMN told boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN guard_states.told IS 'a person has heard of this hold';
UPDATE guard_states SET told = true, due_at = coalesce(due_at, clock() + interval '4 hours') WHERE holds;

-- An owner that leaves a task unanswered is reminded.
ALTER TABLE tasks ADD COLUMN reminded_up double precision, ADD COLUMN silence_told boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN tasks.silence_told IS 'its sender has heard that the reminder brought no answer';
UPDATE tasks SET silence_told = true WHERE stall_told AND state IN ('open', 'accepted');
CREATE OR REPLACE VIEW open_tasks AS SELECT * FROM tasks WHERE state IN ('open', 'accepted');

-- A queued send waits for a recipient whose host has yet to register it.
ALTER TABLE hosts ADD COLUMN heartbeat_at timestamptz NOT NULL DEFAULT clock(),
                  ADD COLUMN heartbeat_up double precision;
COMMENT ON COLUMN hosts.heartbeat_at IS 'its last heartbeat, by when it had registered all its live sessions';
