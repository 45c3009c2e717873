CREATE TABLE files (
    id        uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    sha256    text UNIQUE,
    size      bigint,
    review_at timestamptz NOT NULL DEFAULT clock() + interval '1 day'
);
CREATE INDEX ON files (review_at);
COMMENT ON TABLE files IS 'The contents of attachments. Each is stored once, however many messages name it.';
COMMENT ON COLUMN files.sha256 IS 'null until the last byte has come';
COMMENT ON COLUMN files.review_at IS 'it is deleted then, unless a message names it';

CREATE TABLE file_chunks (
    file   uuid NOT NULL REFERENCES files ON DELETE CASCADE,
    number integer NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (file, number)
);
ALTER TABLE file_chunks ALTER data SET STORAGE EXTERNAL;  -- compressing takes several times as long as writing
COMMENT ON TABLE file_chunks IS 'A file''s bytes, in pieces that a coordinator can hold in memory.';

CREATE TABLE uploads (
    file uuid NOT NULL REFERENCES files ON DELETE CASCADE,
    host text NOT NULL,
    PRIMARY KEY (file, host)
);
COMMENT ON TABLE uploads IS 'The hosts and tokens that have uploaded a file, and so may attach it by its hash.';

CREATE TABLE attachments (
    message_id uuid NOT NULL REFERENCES messages ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    name       text NOT NULL,
    file       uuid NOT NULL REFERENCES files,
    review_at  timestamptz NOT NULL,
    PRIMARY KEY (message_id, name)
);
CREATE INDEX ON attachments (file);
CREATE INDEX ON attachments (review_at);
COMMENT ON TABLE attachments IS
    'Which file goes with which message. A file that an envelope names and that has no row here has been removed.';
COMMENT ON COLUMN attachments.review_at IS 'when retention next looks at it';
