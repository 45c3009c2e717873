"""The classes of English words that the echo guard knows, each word as it is once `synonyms` has been applied."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CONDITIONS = "if unless when whenever once until while assuming provided except"

TIMES = _set("after before since")
PREPOSITIONS = TIMES | _set(
    f"{_CONDITIONS} in on at for from to with without by of during under over into as within via due-to for-now"
)
LINKS = PREPOSITIONS | {"and"}
PRONOUNS = _set("it its they them their this these those which there here neither same former latter")
FIRST_PERSON = _set("i me my mine myself")
PARTICIPLES = _set("done built rebuilt run set cut sent written taken frozen broken found made kept lost put split")
MODALS = _set("will would can could should must may might")
VERBS = MODALS | _set("is was has had does did needs pass fail failed works takes uses returns looks went took broke")
SEQUENCE = _set("first second third then next last finally afterwards later step order")

# What follows one of these in its sentence may not be so.
HEDGES = _set(
    f"{_CONDITIONS} maybe probably possibly might may could either or whether think thinks thought suspect guess "
    "believe doubt say says said claim claims seems like suppose hope assume assumed expect expected ensure check "
    "verify sure apparently supposedly reportedly hopefully ideally normally usually locally according"
)
# A statement with one of these may limit, or take back, the others in its post and those before.
CAVEATS = _set(
    "if unless once until assuming provided except but though only first wait pending otherwise maybe probably might "
    "actually sorry wrong correction scratch ignore instead unverified untested unconfirmed guess theory hypothesis "
    "must before plan proposal idea option goal expected previously yesterday tomorrow caveat applies"
)
# A later post with one of these may have changed what is so, even if it has no word in common.
CHANGES = _set(
    "no not nope never now again back fixed reverted revert undo undone restarted restored recovered retrying "
    "rerunning changed switched moved cancelled stopped broke broken failed done pushed hold disagree"
)

# A restatement may leave these out, but not add them.
OMISSIBLE = _set("also already still just successfully very really currently both please")
LABELS = frozenset({"root cause", "cause", "decision", "result", "results", "finding", "problem", "good news"})
