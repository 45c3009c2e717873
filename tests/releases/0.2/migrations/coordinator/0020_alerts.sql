-- Finds the unread notices of scripts' refused sends, for the list of what needs a person.
CREATE INDEX deliveries_alerts_idx ON deliveries (message_id) WHERE alert AND settled_at IS NULL;
