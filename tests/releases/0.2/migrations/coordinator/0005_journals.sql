-- How far each host's batches have come. A restore takes that back, which is how the host finds out.
CREATE TABLE journals (
    host     text PRIMARY KEY,
    position bigint NOT NULL,
    earlier  bigint[] NOT NULL DEFAULT '{}'  -- the last few, latest first
) WITH (fillfactor = 10);

-- Tells one run of Postgres from the next, and from a restore into the same run.
CREATE FUNCTION run() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath('daemons'))
$$;

-- The row stays locked, so a batch that its host gave up on cannot commit behind a later one.
CREATE FUNCTION advance(journal text, OUT advanced json) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO journals AS j (host, position) VALUES (journal, next_after(0))
    ON CONFLICT (host) DO UPDATE SET position = next_after(j.position), earlier = j.position || j.earlier[:15]
    RETURNING json_build_array((SELECT fleet FROM coordinator WHERE singleton), earlier, position) INTO advanced;
END
$$;
