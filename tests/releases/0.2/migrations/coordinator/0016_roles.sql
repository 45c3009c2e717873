ALTER TABLE sessions ADD succession text;
COMMENT ON COLUMN sessions.successor IS 'the session that acts for it now, after one takeover or several';
COMMENT ON COLUMN sessions.succession IS 'why it was succeeded: exited or absent. Null after a clear';

CREATE TABLE former_names (
    session text NOT NULL,
    name    text NOT NULL,
    until   timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (session, until)
);
CREATE INDEX ON former_names (until);
COMMENT ON TABLE former_names IS 'What sessions used to be called, for history. It outlasts a session''s row.';

CREATE FUNCTION name_at(who text, moment timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT name FROM former_names WHERE session = who AND until > moment ORDER BY until LIMIT 1),
        (SELECT alias || '@' || workspace FROM sessions WHERE id = who),
        (SELECT name FROM former_names WHERE session = who ORDER BY until DESC LIMIT 1))
$$;
COMMENT ON FUNCTION name_at IS
    'A session''s alias@workspace at a moment. If it had none then, its next one, or else its last.';

CREATE FUNCTION addressee(head text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT split_part(split_part(head, '"', 8), ':', 2)
$$;
COMMENT ON FUNCTION addressee IS 'The session that an envelope names. Its delivery may have passed to a successor since.';
