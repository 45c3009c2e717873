"""Whether a post only restates recent ones. A correction is never an echo, so this errs towards no.

`sentences` strips a post of formatting and filler, `statements` cuts that into claims, and `rewording` compares two
claims. Here each claim of the post finds its source, and the post is checked for what it says by order or omission.
"""

from itertools import combinations, pairwise

from roger_contract.guards import prose
from roger_contract.guards.echoes import rewording, statements, vocabulary
from roger_contract.guards.echoes.statements import Clause, Statement

_MOST_STATEMENTS = 200

_Said = list[tuple[int, Statement]]  # the room's statements in order, each with the index of its post


def restated(post: str, recent: list[str]) -> int | None:
    """Return the index of the recent post that this one restates, if any. `recent` has the oldest first."""
    parted = statements.in_clauses(post)
    if not parted or "?" in prose.without_code(post) or not prose.is_english(post):
        return None
    said = _open_to_echo(recent)
    sources: list[int] = []
    for clauses in parted:
        while clauses:
            if not (found := _find_source(clauses, said, sources[-1] if sources else None)):
                return None
            source, used = found
            sources.append(source)
            del clauses[:used]
    if _order_matters(sources, said) or _omission_matters(sources, said):
        return None
    index = said[max(sources)][0]
    return None if _credits_another(post, recent[said[min(sources)][0] : index + 1]) else index


def _open_to_echo(recent: list[str]) -> _Said:
    """Return what was said since the last question, which a repeat may answer, or since there was too much."""
    said: _Said = []
    for index, text in enumerate(recent):
        found = statements.of_post(text)
        if found is None or len(said) > _MOST_STATEMENTS:
            said.clear()
        for statement in found or ():
            if "?" in statement.tokens:
                said.clear()
            else:
                said.append((index, statement))
    return said


def _find_source(clauses: list[Clause], said: _Said, previous: int | None) -> tuple[int, int] | None:
    """Find the latest statement that the first clauses repeat. Return its position, and how many clauses that took."""
    for used in range(len(clauses), 0, -1):
        claim = statements.read([token for clause in clauses[:used] for token in clause])
        if not claim.words or claim.tokens & vocabulary.FIRST_PERSON:  # the same words from another author are news
            continue
        for position in reversed(range(len(said))):
            source, follows = said[position][1], position - 1 == previous
            if claim.is_reason and not (source.is_reason and follows):
                continue
            if (source.refers_back or claim.tokens & vocabulary.PRONOUNS) and previous is not None and not follows:
                continue
            if claim.stems <= source.stems and rewording.says_the_same(claim.words, source.words):
                return position, used
    return None


def _order_matters(sources: list[int], said: _Said) -> bool:
    """Whether the post has steps in another order, or may have moved a remark from one thing to a similar one."""
    if all(first <= second for first, second in pairwise(sources)):
        return False
    pairs = [(said[a][1], said[b][1], a > b) for a, b in combinations(dict.fromkeys(sources), 2)]
    return any(
        (swapped and ((a.is_step and b.is_step) or (a.tokens | b.tokens) & vocabulary.SEQUENCE))
        or (len(pairs) > 1 and _resemble(a, b))
        for a, b, swapped in pairs
    )


def _omission_matters(sources: list[int], said: _Said) -> bool:
    """Whether something that the post leaves out qualifies a source, or may have overtaken it."""
    repeated, first = {said[position][1] for position in sources}, min(sources)
    for position, (index, other) in enumerate(said):
        if index < said[first][0] or other in repeated:
            continue
        if other.tokens & vocabulary.CAVEATS or any(_resemble(source, other) for source in repeated):
            return True
        if position > first and not (other.has_subject or other.is_reason or other.is_event):  # "Not on MySQL."
            return True
        if index > said[first][0] and _may_be_a_change(other):
            return True
    return False


def _may_be_a_change(later: Statement) -> bool:
    return later.is_step or later.is_event or later.refers_back or bool(later.tokens & vocabulary.CHANGES)


def _credits_another(post: str, earlier: list[str]) -> bool:
    """Whether "as @ana said" has become "as @bo said", which is otherwise filler."""
    before, now = set(prose.mentions("\n".join(earlier))), set(prose.mentions(post))
    return bool(before - now and now - before)


def _resemble(one: Statement, other: Statement) -> bool:
    return 2 * len(one.stems & other.stems) >= min(len(one.stems), len(other.stems))
