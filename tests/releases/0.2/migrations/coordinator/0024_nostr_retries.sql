ALTER TABLE crossings ADD COLUMN retry_at timestamptz;
COMMENT ON COLUMN crossings.retry_at IS 'when to offer it again, if the relay has not admitted its key';
