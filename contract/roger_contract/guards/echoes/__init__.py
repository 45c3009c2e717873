"""Whether a post only restates recent ones. A correction is never an echo, so this errs towards no.

`sentences` strips a post of formatting and filler, `statements` cuts that into claims, and `rewording` compares two
claims. Here each claim of the post finds its source, and the post is checked for what it says by order or omission.
"""

from itertools import combinations, pairwise

from roger_contract.guards import prose
from roger_contract.guards.echoes import rewording, sentences, statements, vocabulary
from roger_contract.guards.echoes.statements import Statement

_LONGEST = 2000
_MOST_CLAUSES = 12  # in one statement

_Said = list[tuple[int, Statement]]  # the room's statements in order, each with the index of its post


def restated(post: str, recent: list[str]) -> int | None:
    """Return the index of the recent post that this one restates, if any. `recent` has the oldest first."""
    if len(post) > _LONGEST or "?" in prose.without_code(post) or not prose.is_english(post):
        return None
    said = _open_to_echo(recent)
    sources: list[int] = []
    for sentence in sentences.split(post):
        clauses = statements.clauses(sentence)
        while clauses:
            if not (found := _find_source(clauses, said, sources[-1] if sources else None)):
                return None
            source, used = found
            sources.append(source)
            del clauses[:used]
    if not sources or _order_matters(sources, said) or _omission_matters(sources, said):
        return None
    return said[max(sources)][0]


def _open_to_echo(recent: list[str]) -> _Said:
    """Return what was said since the last question, which a repeat may answer, or the last post too long to read."""
    said: _Said = []
    for index, text in enumerate(recent):
        if len(text) > _LONGEST:
            said.clear()
            continue
        for statement in statements.of_post(text):
            if "?" in statement.tokens:
                said.clear()
            else:
                said.append((index, statement))
    return said


def _find_source(clauses: list[list[str]], said: _Said, previous: int | None) -> tuple[int, int] | None:
    """Find the latest statement that the first clauses repeat. Return its position, and how many clauses that took."""
    for used in range(min(len(clauses), _MOST_CLAUSES), 0, -1):
        claim = statements.read([token for clause in clauses[:used] for token in clause])
        if claim.tokens & vocabulary.FIRST_PERSON:  # the same words from another author are news
            continue
        for position in reversed(range(len(said))):
            source, follows = said[position][1], position - 1 == previous
            if claim.is_reason and not (source.is_reason and follows):
                continue
            if source.refers_back and previous is not None and not follows:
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
        (swapped and ((a.is_step and b.is_step) or a.tokens & vocabulary.SEQUENCE or b.tokens & vocabulary.SEQUENCE))
        or (len(pairs) > 1 and _resemble(a, b))
        for a, b, swapped in pairs
    )


def _omission_matters(sources: list[int], said: _Said) -> bool:
    """Whether something that the post leaves out qualifies a source, or may have overtaken it."""
    repeated = {said[position][1] for position in sources}
    first_post = said[min(sources)][0]
    for index, other in said:
        if index < first_post or other in repeated:
            continue
        if other.tokens & vocabulary.CAVEATS or any(_resemble(source, other) for source in repeated):
            return True
        if index > first_post and (other.refers_back or other.tokens & vocabulary.CHANGES):
            return True
    return False


def _resemble(one: Statement, other: Statement) -> bool:
    return 2 * len(one.stems & other.stems) >= min(len(one.stems), len(other.stems))
