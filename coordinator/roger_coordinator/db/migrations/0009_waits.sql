-- A wait ends when its task's owner is out of reach, and once for each message that needs the waiter.
ALTER TABLE hosts ADD COLUMN reachable_until_up float8 NOT NULL DEFAULT uptime();
ALTER TABLE deliveries ADD COLUMN ended_wait uuid;

COMMENT ON COLUMN hosts.reachable_until_up IS 'its last heartbeat lapses then, or it hung up its stream';
COMMENT ON COLUMN deliveries.ended_wait IS 'the one wait of its recipient that it has ended';
