"""What has changed between two surfaces, and whether it breaks a user of the older."""

import operator
from typing import NamedTuple

from tests.releases import mentions

_ON_THE_WIRE = ("socket", "route", "wire", "error", "limit", "tool")  # the daemon carries out the tools

# A restriction may be lifted or eased, but none may be added. Each has its test of `now` against `was`.
# A pattern may gain alternatives at its end.
_RESTRICTIONS = {
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems", "x-maxBytes"), operator.ge),
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems"), operator.le),
    "required": operator.eq,
    "pattern": lambda now, was: now == was or (was.startswith("^(?:") and now.startswith(f"{was.removesuffix(')$')}|")),
    **dict.fromkeys(("enum", "credentials"), lambda now, was: set(now) >= set(was)),
}
_GROWING = ("accepts", "attributes")
_ABSENT = "absent"


class Change(NamedTuple):
    name: str
    what: str
    breaks: bool

    def __str__(self):
        return f"{self.name}: {self.what}"


def breaks(old, new):
    return [change for change in _between(old, new) if change.breaks]


def broken_promises(old, new, documented, changelog, release):
    """The breaks of what a release documented, apart from those for which the changelog gives an upgrade step."""

    def is_promised(name):
        return name in documented if name in old else _owner(name) in documented

    def is_excused(name):
        """To name a command or a model that is gone is to name all that it held."""
        is_orphan = _owner(name) in old and _owner(name) not in new
        return mentions.is_in_upgrade_steps(name, changelog, release) or (is_orphan and is_excused(_owner(name)))

    return [str(change) for change in breaks(old, new) if is_promised(change.name) and not is_excused(change.name)]


def unannounced(old, new):
    """What the wire has gained, unless the protocol's number has grown to say so."""
    if new["protocol"]["number"] > old["protocol"]["number"]:
        return []
    return [str(change) for change in _between(old, new) if change.name.split()[0] in _ON_THE_WIRE]


def _owner(name):
    return name.rpartition(" ")[0]


def _between(old, new):
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield Change(name, "removed", breaks=True)
        elif name not in old:
            # An older caller would not send it, and an older peer would not answer with it.
            is_needed = _owner(name) in old and bool(new[name].keys() & {"required", "always"})
            yield Change(name, "new and required" if is_needed else "new", is_needed)
        elif name == "protocol":
            if new[name]["number"] < old[name]["number"]:
                yield Change(name, "lowered", breaks=True)
        else:
            yield from _within(name, old[name], new[name])


def _within(name, old, new):
    for key in sorted(old.keys() | new.keys()):
        was, now = old.get(key, _ABSENT), new.get(key, _ABSENT)
        if isinstance(was, dict) and isinstance(now, dict) and key != "default":
            yield from _within(name, was, now)
        elif (key in old, was) != (key in new, now):
            yield Change(name, f"{key} was {was}, and is {now}", not _is_safe(key, old, new))


def _is_safe(key, old, new):
    if key in _RESTRICTIONS:
        return key not in new or (key in old and _RESTRICTIONS[key](new[key], old[key]))
    return key not in old or (key in _GROWING and set(new.get(key, ())) >= set(old[key]))
