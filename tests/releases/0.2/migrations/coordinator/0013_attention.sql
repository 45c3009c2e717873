CREATE INDEX ON sessions (id) WHERE kind = 'person';
CREATE INDEX ON presence (session) WHERE activity = 'waiting';
CREATE INDEX ON tasks (moved_up) WHERE state = 'failed';

CREATE TABLE dismissals (
    user_name  text NOT NULL,
    key        text NOT NULL,
    checked_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (user_name, key)
);
CREATE INDEX ON dismissals (checked_at);
COMMENT ON TABLE dismissals IS
    'The entries that people have taken off the list of what needs them. Each is kept while its cause lasts.';
COMMENT ON COLUMN dismissals.checked_at IS 'when its cause was last found to be still there';

CREATE TABLE channels (
    user_name    text NOT NULL,
    name         text NOT NULL,
    host         text NOT NULL,
    kind         text NOT NULL,
    leased_until timestamptz,
    failure      text,
    failed_at    timestamptz,
    PRIMARY KEY (user_name, name, host)
);
CREATE INDEX ON channels (host);
COMMENT ON TABLE channels IS 'The ways to notify a person, with a row for each host that offers one.';
COMMENT ON COLUMN channels.user_name IS 'empty for a service that is notified for every user';
COMMENT ON COLUMN channels.name IS 'desktop, or a hash of the command or the URL';
COMMENT ON COLUMN channels.host IS 'empty for an outside service, which the coordinator notifies';

CREATE TABLE notified (
    user_name  text NOT NULL,
    channel    text NOT NULL,
    need       text NOT NULL,
    checked_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (user_name, channel, need)
);
CREATE INDEX ON notified (checked_at);
COMMENT ON TABLE notified IS 'Which channel has shown which entry of the list of what needs a person.';
COMMENT ON COLUMN notified.checked_at IS 'when the entry was last found to be still listed';
