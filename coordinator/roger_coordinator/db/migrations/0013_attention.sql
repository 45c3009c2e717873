CREATE INDEX ON sessions (id) WHERE kind = 'person';
CREATE INDEX ON presence (session) WHERE activity = 'waiting';

CREATE TABLE dismissals (
    user_name  text NOT NULL,
    key        text NOT NULL,
    checked_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (user_name, key)
);
CREATE INDEX ON dismissals (checked_at);
COMMENT ON TABLE dismissals IS 'What people have taken off the list of what needs them, while its cause lasts.';
COMMENT ON COLUMN dismissals.checked_at IS 'when its cause was last seen to last';
