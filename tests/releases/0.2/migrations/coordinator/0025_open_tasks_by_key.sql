-- Lets the planner use each of these two indexes only for queries on its own column, which imply the IS NOT NULL.
-- While no task is open, every index of open tasks looks free to read, so it might scan one whole to find a row by
-- another column. That takes quadratic time once thousands are open.
DROP INDEX tasks_thread_idx, tasks_owner_idx;
CREATE INDEX tasks_thread_idx ON tasks (thread) WHERE state IN ('open', 'accepted') AND thread IS NOT NULL;
CREATE INDEX tasks_owner_idx ON tasks (owner) WHERE state IN ('open', 'accepted') AND owner IS NOT NULL;
