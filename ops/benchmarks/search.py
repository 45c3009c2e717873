"""Searches of a long history, from a session's client to its answer. The coordinator builds the index itself."""

import random
import statistics
import time
from typing import Any, NamedTuple

from benchmarks import history
from benchmarks.figures import Figures, require
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_coordinator.search.index import SEGMENT_POSITIONS
from roger_wilco import AsyncClient

_TIMES, _INDEX = "A search", "The search index"
_LIMIT_MS = 100
_PAGE, _CALLS = 20, 5
_UNINDEXED = 1000  # nearly the most that there can be, and every search for what is not recent reads them
_VOCABULARY, _TEXTS, _WORDS_A_TEXT = 3000, 997, 150

# Spread over 80 days. One message in ten has a commit of its own, and the seventh is the odd one out.
_HISTORY = """
    WITH made AS MATERIALIZED (
        SELECT n, (lpad(to_hex(n), 12, '0') || left(md5(n::text), 20))::uuid AS id,
               CASE n WHEN 7 THEN 'loner' ELSE 's' || n % 200 END AS sender,
               now() - ($1 - n)::float8 / $1 * interval '80 days' AS sent_at
        FROM generate_series(1, $1) AS n
    ), message AS (
        INSERT INTO messages (id, sender, subject, priority, sent_at, review_at, tail)
        SELECT id, sender, 'Report', 'normal', sent_at, sent_at + interval '90 days', concat(
            '"from":"fleet:', sender, '","sentAt":"2026-01-01T00:00:00.000Z","fromAddress":"', sender, '@',
            CASE n WHEN 7 THEN 'attic' ELSE 'bench' END, '","fromKind":"agent","body":"', text,
            CASE n % 10 WHEN 7 THEN ' PROJ-' || n % 5000 || ' at ' || md5('commit' || n) END,
            CASE n % 2 WHEN 0 THEN ' passes' ELSE ' fails' END,
            CASE WHEN n <= $1 / 2 THEN ' legacy' END,
            CASE n WHEN 7 THEN ' zugzwang src/parser/ast.py 数据库迁移' END, '"}')
        FROM made JOIN unnest($2::text[]) WITH ORDINALITY AS texts(text, number) ON number = 1 + n % cardinality($2)
        ORDER BY n
    )
    INSERT INTO deliveries (message_id, recipient, seq, state, priority, alert, settled_at, evidence, head)
    SELECT id, 'reader', n, 'delivered', 'normal', false, sent_at, 'transcript',
           '{"id":"' || id || '","to":"fleet:reader",'
    FROM made
"""


class _Case(NamedTuple):
    title: str
    words: str
    hits: int
    filters: dict[str, Any] = {}  # noqa: RUF012


async def measure(size: Size, figures: Figures) -> None:
    count = size.retained + (_UNINDEXED - size.retained) % SEGMENT_POSITIONS
    with staged() as stage:
        commit = await _fill(stage, count, figures)
        cases = [
            _Case("A rare word", "zugzwang", 1),
            _Case("A common word", "passes", _PAGE),
            _Case("A word that was common long ago", "legacy", _PAGE),
            _Case("Two common words that never meet", "passes fails", 0),
            _Case("A path, of common words", "src/parser/ast.py", 1),
            _Case("Chinese", "数据库迁移", 1),
            _Case("The start of a commit", commit[:10], 1),
            _Case("A common word, from a rare sender", "fails", 1, {"sender": "loner@attic"}),
            _Case("A common word, in a rare workspace", "fails", 1, {"workspace": "attic"}),
            _Case("An old word, since yesterday", "legacy", 0, {"since": "1d"}),
        ]
        async with await stage.sessions.start("a", "searcher") as client:
            for _ in range(size.rounds):
                for case in cases:
                    figures.add(_TIMES, case.title, {"Median, ms": await _time(client, case)})
    medians = [figures.median(_TIMES, case.title, "Median, ms") for case in cases]
    for name, value in (("for a rare word", medians[0]), ("for a common word", medians[1]), ("at worst", max(medians))):
        figures.at_most(_LIMIT_MS, f"A search of {size.retained:,} messages, {name}", value, " ms")


async def _fill(stage: Stage, count: int, figures: Figures) -> str:
    """Write the history, wait for its index, and return the commit of an old message."""
    async with stage.database() as db:
        await db.execute("SET work_mem = '256MB'")
        await db.execute(_HISTORY, count, _texts())
        began = time.perf_counter()
        await history.wait_for_index(db)
        rate = (count - _UNINDEXED) / (time.perf_counter() - began)
        await db.execute("VACUUM ANALYZE")
        await db.execute("CHECKPOINT")
        sizes = {
            f"{title}, MB": await db.fetchval("SELECT pg_total_relation_size($1::text::regclass)", table) / 1e6
            for title, table in (("The index", "search_postings"), ("The messages", "messages"))
        }
        figures.add(_INDEX, f"{count:,} messages", {"Indexed a second": rate, **sizes})
        return str(await db.fetchval("SELECT md5('commit7')"))


def _texts() -> list[str]:
    """Make bodies of about 1 KiB, whose words are as uneven as a language's. Not all is ASCII, which is quicker."""
    shuffle = random.Random(0)
    made_up = ("".join(shuffle.choices("ghiklmnoprstuvw", k=shuffle.randint(3, 7))) for _ in range(_VOCABULARY))
    words = ["the", "src/main.py", "parser", "ast", "—", "数据", "迁移", "parseExpr", *made_up]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    drawn = shuffle.choices(words, weights, k=_TEXTS * _WORDS_A_TEXT)
    return [" ".join(drawn[n::_TEXTS]) for n in range(_TEXTS)]


async def _time(client: AsyncClient, case: _Case) -> float:
    times = []
    for _ in range(_CALLS):
        began = time.perf_counter()
        found = await client.search(case.words, **case.filters)
        times.append(time.perf_counter() - began)
        is_whole = (found.next is None) == (case.hits < _PAGE)
        require(len(found.messages) == case.hits and is_whole, f"“{case.words}” finds {case.hits} messages")
    return 1000 * statistics.median(times)
