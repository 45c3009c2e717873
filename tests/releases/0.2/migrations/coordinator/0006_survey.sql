CREATE VIEW callers AS
SELECT s.id, s.host, s.former_hosts, s.kind, s.user_name, s.workspace, s.standing, s.successor,
       h.alias || '@' || h.workspace AS name, h.standing = 'ended' AS heir_ended
FROM sessions s JOIN sessions h ON h.id = coalesce(s.successor, s.id);

-- Whom a name leads to.
CREATE VIEW alias_holders AS
SELECT a.workspace AS place, a.name, date_part('epoch', clock() - a.changed_hands_at) AS taken_over_for,
       s.id, s.alias, s.workspace, s.standing
FROM aliases a JOIN sessions s ON s.id = a.session;

CREATE VIEW heirs AS
SELECT s.id AS asked, h.id, h.standing FROM sessions s JOIN sessions h ON h.id = coalesce(s.successor, s.id);

-- Every ID and key that is taken. A notice has no row in sends, but its ID counts all the same.
CREATE FUNCTION decided(ids uuid[], senders text[], keys text[])
RETURNS TABLE (id text, sender text, key text, fingerprint bytea, message_id text, refused jsonb, error jsonb)
LANGUAGE sql STABLE AS $$
    SELECT id::text, sender, NULL, ''::bytea, id::text, NULL::jsonb, NULL::jsonb FROM messages WHERE id = ANY(ids)
    UNION ALL
    SELECT id::text, sender, key, fingerprint, message_id::text, refused, error FROM sends WHERE id = ANY(ids)
    UNION ALL
    SELECT id::text, sender, key, fingerprint, message_id::text, refused, error
    FROM unnest(senders, keys) AS k(sender, key) JOIN sends USING (sender, key)
$$;

-- All that a batch of direct sends reads and locks, in one round trip: see survey.py. It decides nothing.
-- It is a function because each statement in one sees what was committed while the last waited for its locks.
CREATE FUNCTION survey(
    journal text,                                                   -- the host, if it keeps one
    senders text[], workspaces text[], names text[], addressed text[],  -- each way that mail is to go
    ids uuid[], key_senders text[], keys text[]
) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    advanced json;
    way      record;
    ways     json[] := '{}';
    locked   json;
    lows     text[] := '{}';  -- with highs, the subjects of the guards: each session, and each pair in order
    highs    text[] := '{}';
BEGIN
    IF journal IS NOT NULL THEN
        advanced := advance(journal);
    END IF;

    FOR way IN
        SELECT c.id AS one, coalesce(a.id, h.id, c.id) AS other, json_build_array(c, a, h) AS found
        FROM unnest(senders, workspaces, names, addressed) AS w(sender, workspace, name, session)
        JOIN callers c ON c.id = w.sender
        LEFT JOIN LATERAL (
            SELECT * FROM alias_holders WHERE place = coalesce(w.workspace, c.workspace) AND name = w.name LIMIT 1
        ) a ON true
        LEFT JOIN LATERAL (SELECT * FROM heirs WHERE asked = w.session LIMIT 1) h ON true
    LOOP
        ways := ways || way.found;
        lows := lows || ARRAY[way.one, way.other, least(way.one, way.other COLLATE "C")];
        highs := highs || ARRAY['', '', greatest(way.one, way.other COLLATE "C")];
    END LOOP;

    SELECT json_agg(i) INTO locked FROM (
        SELECT session, host, open, epoch, last_seq, pending, pending_quiet, held, windows, wakes, wake_cap
        FROM inboxes WHERE session = ANY(lows) ORDER BY session FOR NO KEY UPDATE
    ) i;

    RETURN json_build_array(
        advanced, date_part('epoch', clock()), ways, locked, lows, highs,
        (SELECT json_agg(json_build_array(a, b, guard, room, state))
         FROM unnest(lows, highs) AS w(a, b) JOIN guard_states USING (a, b)),
        EXISTS (SELECT FROM decided(ids, key_senders, keys)),
        (SELECT json_agg(json_build_array(id, kind, workspace, alias)) FROM sessions
         WHERE id = ANY(lows) AND standing = 'active' AND successor IS NULL AND alias IS NOT NULL)
    );
END
$$;
