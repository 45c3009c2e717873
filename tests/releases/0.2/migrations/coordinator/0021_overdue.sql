-- Finds the tasks that are past their deadline, for the list of what needs a person, without reading the backlog.
CREATE INDEX tasks_overdue_idx ON tasks (deadline) WHERE deadline_told AND state IN ('waiting', 'open', 'accepted');
