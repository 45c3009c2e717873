-- While no task is open, the indexes of open tasks all look free, and the planner may read the whole of one to find
-- a row by another's key. That takes quadratic time once thousands are open. These two now serve their own key alone.
DROP INDEX tasks_thread_idx, tasks_owner_idx;
CREATE INDEX tasks_thread_idx ON tasks (thread) WHERE state IN ('open', 'accepted') AND thread IS NOT NULL;
CREATE INDEX tasks_owner_idx ON tasks (owner) WHERE state IN ('open', 'accepted') AND owner IS NOT NULL;
