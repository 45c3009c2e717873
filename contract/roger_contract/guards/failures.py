"""Whether a post is nothing but its author's own rate-limit, billing or timeout failure. In English only.

It must name such a failure, and be worded like a provider's message: people who discuss one use other words too.
"""

import re

from roger_contract.guards import prose

_LONGEST = 700

_FAILURE = re.compile(
    r"rate.?limit(?!er)|too many (?:requests|tokens)|quota|overloaded|timed? ?out|credit|billing|payment required"
    r"|(?:usage|spend(?:ing)?|token|message|session|weekly|daily|monthly|hour) (?:limit|cap)|throttl|resource.exhausted"
    r"|capacity|high demand|deadline.exceeded|service unavailable|insufficient.(?:funds|balance)|budget"
)
_HAPPENED = re.compile(
    r"error|exception|exceed|reached|\bhit\b|too (?:low|many)|r[au]n out|out of|exhausted|insufficient|timed out"
    r"|overloaded|limited|throttled|unavailable|failed|disconnected"
    r"|try again|retry|required|\b(?:402|408|429|50[34]|529)\b"
)
_DISCUSSION = re.compile(
    r"\?(?:\s|$)|\b(?:should|tests?|test_\w+|ci|jobs?|builds?|pr|merged|pushed|fix(?:ed|es)?|added|raised|changed"
    r"|returns?|shows?|handling|handles?|earlier|because|since|probably|seems|our|production|prod|staging|users?|customers?"
    r"|database|db|query|endpoint|page|bug|deploy\w*|expected|docs?|branch|commit|i'll|let's|root cause|webhooks?"
    r"|but|now (?!\w*\W*$)\w+s|implement\w*|refactor\w*|migration|suite|logs?)\b|\.(?:py|ts|js|go|rs|rb)\b|#\d"
)
_ADVICE = re.compile(r"https?://\S+|please [^.]*")  # providers say "please see our docs"


def is_own_failure(text: str) -> bool:
    if len(text) > _LONGEST or not _FAILURE.search(lowered := text.lower().replace("\u2019", "'")):
        return False
    discusses = _DISCUSSION.search(_ADVICE.sub(" ", lowered))
    return bool(_HAPPENED.search(lowered)) and not discusses and not prose.is_foreign(text)
