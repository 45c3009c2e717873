"""Finds what needs people. Nothing is stored for an entry, so it leaves the list when its cause does.

Dismissals and notifications go by a cause's key, which names one occurrence: an agent's next prompt has another.
"""

from roger_contract import limits
from roger_contract.addresses import COORDINATOR
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.guards.listing import HELD

_NOTICE = "('{' || m.tail)::json #>> '{data,notice}'"  # the kind of notice that message `m` is

# Each query gives: kind, key, the sessions whose users it concerns, the session that it is about, a message, since
# when, the seconds until it counts, and details for its wording.
# $1 is the seconds that make a stall. Causes that will not count within $2 seconds are left out.
# OFFSET 0 fixes the order of a join, which stale statistics could otherwise start from the whole fleet's rows.
_TASKS = """
    SELECT 'task', t.id::text, ARRAY[t.owner], t.sender, t.id, m.sent_at, 0::float8,
           jsonb_build_object('state', t.state)
    FROM people p, LATERAL (SELECT id, sender, owner, state FROM open_tasks WHERE owner = p.id OFFSET 0) t,
         LATERAL (SELECT sent_at FROM messages WHERE id = t.id OFFSET 0) m
"""
# Mail that says what another entry does is left out, since it would outlast that entry's cause.
_MESSAGES = f"""
    SELECT 'message', m.id::text, ARRAY[p.id], m.sender, m.id, m.sent_at, 0,
           jsonb_build_object('move', m.move, 'room', m.room, 'notice', m.sender = '{COORDINATOR}')
    FROM people p,
         LATERAL (SELECT message_id FROM deliveries WHERE recipient = p.id AND settled_at IS NULL AND seq > 0
                  AND alert AND priority <> 'quiet' OFFSET 0) d,
         LATERAL (SELECT * FROM messages WHERE id = d.message_id OFFSET 0) m
    WHERE (SELECT true FROM tasks WHERE id = m.id AND owner = p.id) IS NULL
      AND CASE WHEN m.move = 'fail' THEN (SELECT queue FROM tasks WHERE id = m.re) IS NULL
               WHEN m.sender <> '{COORDINATOR}' THEN true
               ELSE coalesce({_NOTICE}, '') NOT IN ('stall', 'held', 'dead', 'job_failed') END
"""
_PROMPTS = """
    SELECT 'prompt', session || ' ' || activity_up, ARRAY[session], session, NULL,
           date_trunc('second', seen_at - (seen_up - activity_up) * interval '1 second'), 0,
           jsonb_build_object('host', (SELECT host FROM sessions WHERE id = session))
    FROM presence WHERE activity = 'waiting' AND live_until > clock()
"""
# The agents with open tasks, each with the uptime from which it is absent, which is still to come for a live one.
# Owners are judged before their tasks are read, so that thousands of tasks in good hands cost little.
_OWNERS = """
    SELECT owner, up, s.host, p.exited, p.activity, p.activity_up, p.seen_at, p.seen_up, p.live_until > clock() AS live,
           least(CASE WHEN p.exited THEN p.live_until_up END, h.reachable_until_up) AS absent_up,
           CASE WHEN p.exited THEN p.live_until ELSE coalesce(h.seen_at, p.seen_at) END AS absent_at
    FROM now, (SELECT DISTINCT owner FROM open_tasks WHERE owner IS NOT NULL) t,
         LATERAL (SELECT kind, host FROM sessions WHERE id = t.owner OFFSET 0) s,
         LATERAL (SELECT * FROM presence WHERE session = t.owner OFFSET 0) p,
         LATERAL (SELECT * FROM hosts WHERE name = s.host OFFSET 0) h
    WHERE s.kind = 'agent'
"""
# The tasks of an owner `o`. A job needs nobody when its owner stops: it goes to another.
_OWNED = """
    SELECT id, sender, opened_up, moved_up, reminded_up, silence_told FROM open_tasks
    WHERE owner = o.owner AND sender <> o.owner AND queue IS NULL OFFSET 0
"""
_GONE_OWNERS = f"""
    SELECT 'owner_gone', concat_ws(' ', id, owner, absent_up), ARRAY[sender, owner], owner, id, absent_at, due_in,
           details
    FROM (SELECT *, jsonb_build_object('host', host, 'exited', exited) AS details FROM owners
          WHERE absent_up + {limits.GONE_SECONDS} - up <= $2 OFFSET 0) o, LATERAL ({_OWNED}) t,
         LATERAL (SELECT greatest(absent_up, opened_up) + {limits.GONE_SECONDS} - up AS due_in) due
    WHERE due_in <= $2
"""
# An idle owner that waits for a task of its own has not stalled, unless each side waits for the other.
_STALLS = f"""
    SELECT 'stall', concat_ws(' ', id, owner, moved_up), ARRAY[sender, owner], owner, id,
           date_trunc('second', seen_at - (seen_up - quiet_up) * interval '1 second'), due_in,
           jsonb_build_object('live', live)
    FROM owners o, LATERAL ({_OWNED}) t,
         LATERAL (SELECT greatest(moved_up, CASE WHEN live THEN greatest(activity_up, reminded_up) ELSE seen_up END)
                  AS quiet_up) quiet,
         LATERAL (SELECT CASE WHEN silence_told AND moved_up <= reminded_up THEN 0 ELSE quiet_up + $1 - up END
                  AS due_in) due
    WHERE absent_up + {limits.GONE_SECONDS} > up AND (NOT live OR activity = 'idle') AND due_in <= $2 AND (NOT live OR (
        SELECT true FROM unfinished_tasks own WHERE own.sender = o.owner AND own.owner IS DISTINCT FROM o.owner
        AND (own.owner = t.sender AND own.opened_up < t.opened_up) IS NOT TRUE LIMIT 1) IS NULL)
"""
# An agent or a person reads the notice of a missed deadline. A script may never run again, and a token has no user.
_DEADLINES = """
    SELECT 'deadline', id::text,
           ARRAY[sender, owner] || ARRAY(SELECT session FROM queue_members WHERE queue = t.queue AND t.owner IS NULL),
           sender, id, deadline, 0, jsonb_build_object('state', state)
    FROM unfinished_tasks t WHERE deadline_told AND sender LIKE 'script.%'
"""
# A failure is final, so only time takes it off the list. One that ran out of attempts has only former owners.
_FAILED_JOBS = f"""
    SELECT 'failed_job', id::text, ARRAY[sender, last_owner], last_owner, id,
           coalesce((SELECT sent_at FROM messages WHERE id = last_move),
                    date_trunc('second', clock() - ((SELECT up FROM now) - moved_up) * interval '1 second')), 0,
           jsonb_build_object('queue', queue, 'lost', owner IS NULL)
    FROM tasks, coalesce(owner, former_owners[cardinality(former_owners)], sender) AS last_owner
    WHERE state = 'failed' AND moved_up > (SELECT up - {7 * limits.DAY} FROM now) AND queue IS NOT NULL
"""
_HOLDS = f"""
    SELECT 'held', concat_ws(' ', a, b, guard, room, first.id), ARRAY[a, b], a, NULL, first.sent_at, 0,
           jsonb_build_object('key', ARRAY[a, b, guard, room])
    FROM guard_states g, LATERAL (SELECT m.id, m.sent_at {HELD} ORDER BY m.position LIMIT 1) first WHERE g.holds
"""
_DEAD_LETTERS = """
    SELECT 'dead_letter', concat_ws(' ', m.id, recipient, seq), ARRAY[m.sender, recipient], recipient, m.id,
           settled_at, 0, jsonb_build_object(
               'task', (SELECT state FROM tasks WHERE id = m.id),
               'ended', coalesce((SELECT standing = 'ended' FROM heirs WHERE asked = recipient), true))
    FROM deliveries, LATERAL (SELECT id, sender FROM messages WHERE id = message_id OFFSET 0) m WHERE state = 'dead'
"""
# A script has exited with success by the time that its queued send is refused, and may never read its notice.
_REFUSED_SENDS = f"""
    SELECT 'refused', m.id::text, ARRAY[recipient], recipient, m.id, m.sent_at, 0, '{{}}'
    FROM (SELECT message_id, recipient FROM deliveries
          WHERE alert AND settled_at IS NULL AND recipient NOT IN (SELECT id FROM people) OFFSET 0) d,
         LATERAL (SELECT * FROM messages WHERE id = d.message_id AND sender = '{COORDINATOR}' OFFSET 0) m
    WHERE {_NOTICE} = 'refused'
"""
_EVERY_KIND = " UNION ALL ".join(
    (
        _TASKS,
        _MESSAGES,
        _PROMPTS,
        _GONE_OWNERS,
        _STALLS,
        _DEADLINES,
        _FAILED_JOBS,
        _HOLDS,
        _DEAD_LETTERS,
        _REFUSED_SENDS,
    )
)
_CAUSES = f"""
    WITH now AS (SELECT uptime() AS up), people AS (SELECT id FROM sessions WHERE kind = 'person'),
         owners AS ({_OWNERS})
    SELECT * FROM ({_EVERY_KIND}) AS cause(kind, key, parties, session, message_id, since, due_in, details)
"""
# A token has no user of its own.
_USERS = """
    SELECT DISTINCT user_name FROM sessions s
    WHERE id = ANY(parties) AND NOT (SELECT send_only FROM hosts WHERE name = s.host)
"""
_FIND = f"""
    SELECT user_name, kind, kind || ' ' || key AS key, session, message_id::text, since, details
    FROM ({_CAUSES}) cause, LATERAL ({_USERS}) users WHERE user_name = coalesce($3, user_name)
"""
_DIGESTS = f"""
    SELECT user_name, kind, parties, digest, next_due FROM (
        SELECT kind, parties, sum(jsonb_hash_extended(details, hashtextextended(key, 0))) FILTER (WHERE due_in <= 0),
               min(due_in) FILTER (WHERE due_in > 0)
        FROM ({_CAUSES}) cause GROUP BY kind, parties
    ) AS summed(kind, parties, digest, next_due), LATERAL ({_USERS}) users
"""
_DISMISSED = "SELECT user_name, key FROM dismissals WHERE user_name = coalesce($1, user_name)"


async def with_dismissed(tx: Tx, user: str | None = None, *, due_within: float = 0) -> list[Row]:
    """Return the causes for one user, or for all, that count now or will within so many seconds."""
    return await tx.db.fetch(_FIND, float(tx.policy.stall_seconds), float(due_within), user)


async def current(tx: Tx, user: str | None) -> list[Row]:
    """Return the causes of the entries that are on a user's list now, or on anybody's."""
    dismissed = {(name, key) for name, key in await tx.db.fetch(_DISMISSED, user)}
    return [cause for cause in await with_dismissed(tx, user) if (cause["user_name"], cause["key"]) not in dismissed]


async def digests(tx: Tx, due_within: float) -> list[Row]:
    """Sum up each user's causes by `kind` and `parties`, so that a change shows without fetching thousands of them.

    `digest` covers those that count now, dismissed or not. `next_due` is the seconds until another does.
    """
    return await tx.db.fetch(_DIGESTS, float(tx.policy.stall_seconds), float(due_within))
