"""A profile is stored without its defaults, so a change to one would change every session that is on disk."""

from roger_contract import wire
from roger_hostd.sessions.session import Profile

PROGRAM = {"process": {"pid": 7, "started": 1.5}, "name": "aider", "executable": "/bin/aider", "tty": 3}
DOORBELL = {"pane": {"terminal": "tmux", "id": "%1"}, "program": PROGRAM}
STORED = {"id": "s", "kind": "agent", "workspace": "app", "doorbell": DOORBELL}
LEFT_OUT = {
    **dict.fromkeys(("pinned", "workspaceIsGuess", "noTranscript", "seeksRole"), False),
    **dict.fromkeys(("exited", "ephemeral", "remind", "rewound"), False),
    **dict.fromkeys(("processNamedAt", "succeedsAt", "contextSince", "usedAt"), 0),
    "formers": [],
    "partners": [],
    "holds": [],
    "told": {},
    "standard": "token",
    "doorbell": DOORBELL | {"isHooked": False, "rung": [], "nudged": []},
}


def test_what_a_stored_profile_leaves_out_keeps_its_meaning():
    profile = wire.load(Profile, STORED)
    assert wire.decode(wire.encode(profile, without_defaults=True)) == STORED
    assert wire.dump(profile) == STORED | LEFT_OUT
