-- A wait ends when its task's owner is out of reach, and once for each message that needs the waiter.
ALTER TABLE hosts ADD COLUMN reachable_until_up float8 NOT NULL DEFAULT uptime();
ALTER TABLE deliveries ADD COLUMN ended_wait uuid;

COMMENT ON COLUMN hosts.reachable_until_up IS 'when its last heartbeat runs out, or when it closed its stream';
COMMENT ON COLUMN deliveries.ended_wait IS 'the recipient''s wait that it ended. It can end no other';
