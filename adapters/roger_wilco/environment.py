"""Works out which session a command belongs to. Adapters never use this: their harness tells them."""

from __future__ import annotations

import os

from roger_contract.session_variables import MARKERS
from roger_wilco.harnesses import KNOWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

# The variable that each terminal gives its panes. tmux is first, since it is the one that runs inside the other.
PANES = {"tmux": "TMUX_PANE", "cmux": "CMUX_SURFACE_ID"}


def launch() -> Json:
    """Return the folder, alias and workspace that the environment gives any session that starts here."""
    try:
        folder = os.getcwd()
    except FileNotFoundError:
        folder = None
    return {"cwd": folder and os.fsencode(folder).decode(errors="replace"), **names()}


def names() -> Json:
    return {
        "alias": os.environ.get("ROGER_WILCO_ALIAS") or None,
        "workspace": os.environ.get("ROGER_WILCO_WORKSPACE") or None,
    }


def hello(
    session: str | None = None, *, person: bool = False, script: str | None = None, transcript: str | None = None
) -> Json:
    greeting = launch()
    if person or script:
        return greeting | {"person": person, "script": script, "session": session}
    session = session or os.environ.get("ROGER_WILCO_SESSION")
    present = {key: name for name, known in KNOWN.items() if (key := known.session_variable) and os.environ.get(key)}
    present |= {key: name for name, key in MARKERS.items() if os.environ.get(key)}
    named = [variable for variable in present if session in (None, "", os.environ[variable])]
    if named:
        variable = nearest_setter(named)[0] if len(named) > 1 else named[0]
        greeting["harness"] = harness = present[variable]
        if harness not in MARKERS:
            session, path = os.environ[variable], KNOWN[harness].transcripts()
            greeting["transcript"] = {"format": harness, "path": path} if path else None
    if not session:
        return greeting | {"person": any(map(os.isatty, range(3))), "pane": pane()}
    if transcript := transcript or (None if named else os.environ.get("ROGER_WILCO_TRANSCRIPT")):
        form, colon, path = transcript.partition(":")
        if not (colon and form in ("plain", *KNOWN)):
            form, path = "plain", transcript
        greeting["transcript"] = {"format": form, "path": os.path.abspath(os.path.expanduser(path))}
    return greeting | {"session": session}


def pane() -> Json | None:
    server = os.environ.get("TMUX", "").rsplit(",", 2)  # its socket, its process and a session
    if len(server) == 3 and (name := os.environ.get(PANES["tmux"])):
        return {"terminal": "tmux", "id": name, "server": server[0] or None, "instance": server[1]}
    if name := os.environ.get(PANES["cmux"]):
        return {"terminal": "cmux", "id": name, "server": os.environ.get("CMUX_SOCKET_PATH") or None}
    return None


def pane_to_ring() -> Json | None:
    """Return the pane with what the daemon needs to type into it."""
    from shutil import which

    if not (found := pane()):
        return None
    program = which(found["terminal"])
    workspace = os.environ.get("CMUX_WORKSPACE_ID") if found["terminal"] == "cmux" else None
    return found | {"program": program and os.path.abspath(program)} | ({"workspace": workspace} if workspace else {})


def nearest_setter(variables: list[str]) -> tuple[str, int]:
    """Return which of these was set last, and by which ancestor: the nearest that did not start with our value."""
    import psutil

    try:
        for ancestor in psutil.Process().parents():
            inherited = ancestor.environ()  # macOS shows none for its own programs, such as its shells
            for variable in variables:
                if inherited and inherited.get(variable) != os.environ.get(variable):
                    return variable, ancestor.pid
    except psutil.Error:
        pass
    return variables[0], os.getppid()
