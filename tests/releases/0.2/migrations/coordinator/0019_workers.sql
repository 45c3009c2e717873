CREATE TABLE worker_requests (
    id        uuid PRIMARY KEY,
    host      text NOT NULL,
    sender    text NOT NULL,
    workspace text NOT NULL,
    operation text NOT NULL,
    request   text NOT NULL,
    task      text,
    due_at    timestamptz NOT NULL,
    taken     boolean NOT NULL DEFAULT false,
    answer    text
);
CREATE INDEX ON worker_requests (host, due_at) WHERE NOT taken;
CREATE INDEX ON worker_requests (due_at);
COMMENT ON TABLE worker_requests IS 'A spawn, peek or stop, on its way to the worker''s host and back.';
COMMENT ON COLUMN worker_requests.task IS
    'a spawn''s first task. A row that has one is kept, for a worker that starts late';
COMMENT ON COLUMN worker_requests.due_at IS 'its sender waits until then, and no host is given it later';
