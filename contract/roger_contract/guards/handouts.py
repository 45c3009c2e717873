"""Whether a post hands one piece of work to several members at once. In English only."""

import re

from roger_contract.guards import prose

_LONGEST = 8000

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s|\n")
_NAME = r"@\w[\w.@-]*+"
_GROUP = re.compile(rf"(?<![\w@]){_NAME}(?:(?:[ ,/&]|\band\b|\bor\b)++{_NAME})+")
_WORK = (
    "add|build|bump|change|check|clean|create|debug|delete|deploy|document|draft|find|finish|fix|handle|implement"
    "|investigate|look (?:at|into)|make|merge|migrate|move|patch|pick up|port|refactor|release|remove|rename|rerun"
    "|restart|revert|review|rewrite|run|set up|ship|take|test|triage|update|upgrade|write"
)
# Without "please" or a question, "build is green" and "fix landed" start as orders do. An order has an object next.
_ASKING = r"please|pls|(?:can|could|would)(?: (?:you|one of you|either of you|someone|somebody))?(?: please)?"
_OBJECT = r"the|a|an|this|that|these|those|it|our|my|why"
_REQUEST = re.compile(rf"(?:(?:hey|hi|ok|so|now) )?(?:(?:{_ASKING}) (?:{_WORK})|(?:{_WORK}) (?:{_OBJECT}))\b")
_FOR_EACH = re.compile(r"\b(?:both|each|all of you|you all|everyone|everybody|together|your|cc|fyi)\b")


def asked_together(text: str) -> list[str]:
    """Return the names that stand side by side in a request for work, unless it is meant for each of them."""
    for sentence in _SENTENCE_END.split(prose.without_code(text[:_LONGEST])):
        if group := _GROUP.search(sentence):
            before, after = sentence[: group.start()], sentence[group.end() :]
            words = " ".join(re.findall(r"\w+", f"{before} {after}".lower()))
            if "@" not in before and _REQUEST.match(words) and not _FOR_EACH.search(words):
                return prose.mentions(group[0])
    return []
