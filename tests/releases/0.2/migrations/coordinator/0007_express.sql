-- Writing mail. JSON comes as text: asyncpg would take a list inside an array for another dimension.

CREATE TYPE new_message AS (
    id uuid, sender text, subject text, type text, priority text, re uuid, thread uuid, move text, room text,
    is_reaction boolean, sent_at timestamptz, tail text
);
CREATE TYPE new_delivery AS (
    message_id uuid, recipient text, priority text, signal text, from_person boolean, alert boolean,
    expires_at timestamptz, head text, seq bigint, state text, settled_at timestamptz, reason text
);
CREATE TYPE new_counts AS (
    session text, last_seq bigint, pending integer, pending_quiet integer, held integer, windows text, wakes text
);
CREATE TYPE new_send AS (
    id uuid, sender text, key text, fingerprint bytea, message_id uuid, refused text, error text, cancelled text
);
CREATE TYPE new_guard AS (a text, b text, guard text, room text, state text, holds boolean, due_at timestamptz);

-- A whole mailbag: see inboxes.py. The lock is shared by all writers of messages: see log.py.
CREATE FUNCTION write_mail(
    review timestamptz, announcement text,
    letters new_message[], copies new_delivery[], counts new_counts[], decisions new_send[]
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    done text;  -- an assignment needs no executor, as PERFORM does
BEGIN
    done := pg_advisory_xact_lock_shared(x'526F676500000002'::bigint);
    IF announcement IS NOT NULL THEN
        done := pg_notify('roger', announcement);
    END IF;
    WITH new_messages AS (
        INSERT INTO messages (id, sender, subject, type, priority, re, thread, move, room, is_reaction, sent_at, tail,
                              review_at)
        SELECT *, review FROM unnest(letters)
    ), new_deliveries AS (
        INSERT INTO deliveries (message_id, recipient, priority, signal, from_person, alert, expires_at, head,
                                seq, state, settled_at, reason)
        SELECT * FROM unnest(copies)
    ), counted AS (
        UPDATE inboxes SET (last_seq, pending, pending_quiet, held, windows, wakes) =
                           (n.last_seq, n.pending, n.pending_quiet, n.held, n.windows::jsonb, n.wakes::jsonb)
        FROM unnest(counts) AS n WHERE inboxes.session = n.session
    )
    INSERT INTO sends (id, sender, key, fingerprint, message_id, refused, error, cancelled)
    SELECT id, sender, key, fingerprint, message_id, refused::jsonb, error::jsonb, cancelled FROM unnest(decisions);
END
$$;

CREATE FUNCTION write_guards(changed new_guard[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO guard_states (a, b, guard, room, state, holds, due_at)
    SELECT a, b, guard, room, state::jsonb, holds, due_at FROM unnest(changed)
    ON CONFLICT (a, b, guard, room) DO UPDATE SET
        (state, holds, due_at, touched_at) = (excluded.state, excluded.holds, excluded.due_at, excluded.touched_at);
END
$$;

-- The replicas that LISTEN, or did until lately: see wakeups.py.
CREATE TABLE listeners (pid integer PRIMARY KEY, signature text NOT NULL);
CREATE FUNCTION listeners_lock() RETURNS bigint LANGUAGE sql IMMUTABLE AS $$SELECT x'526F676500000003'::bigint$$;

-- Writes a batch that was decided from a forecast, if that was right, and returns its position: see express.py.
-- An ID or a key that is taken breaks a unique index.
CREATE FUNCTION express(
    replica text, credential bytea, journal text, after bigint,                  -- who asks
    moment float8, foreseen_sessions text, subjects text, foreseen_guards text,  -- what was foreseen
    changed new_guard[],                                                         -- for write_guards
    review timestamptz, announcement text,                                       -- and the rest for write_mail
    letters new_message[], copies new_delivery[], counts new_counts[], decisions new_send[]
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    foreseen jsonb := foreseen_sessions;
    pairs    text[] := string_to_array(subjects, ',');  -- each is 'a b', as in guard_states
    names    text[] := string_to_array(translate(subjects, ' ', ','), ',');  -- with one '' for each session
    found_so integer;
    reached  bigint;
    guards   jsonb;
    company  boolean;
    done     text;
BEGIN
    IF date_part('epoch', clock()) - moment NOT BETWEEN 0 AND 0.5 THEN
        RETURN NULL;
    END IF;

    UPDATE journals SET position = next_after(position), earlier = position || earlier[:15]
    WHERE host = journal AND position = after
      AND EXISTS (SELECT FROM credentials WHERE digest = credential AND expires_at > clock())
    RETURNING position INTO reached;
    IF NOT found THEN
        RETURN NULL;
    END IF;

    PERFORM FROM inboxes i JOIN sessions s ON s.id = i.session
    WHERE i.session = ANY(names) AND i.open AND s.standing = 'active' AND s.successor IS NULL
      AND foreseen -> i.session = jsonb_build_array(
          s.kind, s.workspace, s.alias, i.session, i.host, i.open, i.epoch, i.last_seq,
          i.pending, i.pending_quiet, i.held, i.windows, i.wakes, i.wake_cap)
    ORDER BY i.session FOR NO KEY UPDATE OF i;
    GET DIAGNOSTICS found_so = ROW_COUNT;

    done := pg_advisory_xact_lock_shared(listeners_lock());

    -- In a statement of its own, which sees what was committed while those above waited for their locks.
    SELECT coalesce(jsonb_object_agg(concat_ws(' ', a, b, guard, room), state), '{}'),
           ARRAY(SELECT signature FROM listeners ORDER BY pid LIMIT 2) <> ARRAY[replica]
    INTO guards, company FROM guard_states WHERE a = ANY(names) AND b = ANY(names) AND a || ' ' || b = ANY(pairs);
    IF found_so < cardinality(array_positions(names, '')) OR guards <> foreseen_guards::jsonb THEN
        RETURN NULL;
    END IF;

    IF cardinality(changed) > 0 THEN
        done := write_guards(changed);
    END IF;
    done := write_mail(review, CASE WHEN company THEN announcement END, letters, copies, counts, decisions);
    RETURN reached;
END
$$;
