-- The index starts empty. The coordinator fills it in the background, from the oldest message on.
CREATE TABLE search_segments (
    first          bigint PRIMARY KEY,
    last           bigint NOT NULL,
    latest_sent_at timestamptz NOT NULL,
    review_at      timestamptz NOT NULL
);
CREATE INDEX ON search_segments (review_at);
COMMENT ON TABLE search_segments IS 'The runs of positions whose messages are in the search index.';
COMMENT ON COLUMN search_segments.review_at IS 'when it is written again, without what retention has deleted';

CREATE TABLE search_postings (
    segment bigint NOT NULL,
    key     text COLLATE "C" NOT NULL,
    offsets bytea NOT NULL,
    PRIMARY KEY (key, segment)
);
CREATE INDEX ON search_postings (segment);
COMMENT ON TABLE search_postings IS 'Which messages of a segment have a word, a pair of words, or a label.';
COMMENT ON COLUMN search_postings.offsets IS
    'those messages'' positions, counted from the segment''s first, as a list or a bitmap';

CREATE FUNCTION workspaces_of(message uuid, sender text, tail text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT unnest(coalesce(array_agg(workspace) FILTER (WHERE id NOT LIKE 'user.%'), array_agg(workspace)))
    FROM (SELECT sender, split_part(split_part(split_part(left(tail, 2000), '"fromAddress":"', 2), '"', 1), '@', 2)
          WHERE sender <> 'roger'
          UNION ALL
          SELECT id, workspace FROM deliveries JOIN sessions ON id = recipient WHERE message_id = message
    ) AS parties(id, workspace)
$$;
COMMENT ON FUNCTION workspaces_of IS
    'The workspaces of a message''s sender and recipients. A person''s counts only if all of them are people.';

CREATE TABLE claim_events (
    position   bigint PRIMARY KEY DEFAULT nextval('messages_position_seq'),
    at         timestamptz NOT NULL DEFAULT clock(),
    event      text NOT NULL,
    scope      text NOT NULL,
    key        text NOT NULL,
    workspace  text NOT NULL,
    session    text NOT NULL,
    name       text,
    other      text,
    other_name text
);
CREATE INDEX ON claim_events (at);
COMMENT ON TABLE claim_events IS
    'The history of claims, for the log. Events are numbered with the messages, so the log has one cursor.';
COMMENT ON COLUMN claim_events.session IS 'who got or lost the claim, with its name at the time';
COMMENT ON COLUMN claim_events.workspace IS 'the workspace of a path claim, or else of the session';
COMMENT ON COLUMN claim_events.other IS 'who had it before it was passed on, or who broke it';
