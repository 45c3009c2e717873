"""Says what to install if the bridge's libraries are missing."""

from importlib.util import find_spec

from roger_contract.errors import RogerError


def require() -> None:
    if not (find_spec("nostr_sdk") and find_spec("websockets")):
        advice = "Install Roger-Wilco again as roger-wilco[nostr]. In a checkout: `pipx install --force '.[nostr]'`."
        raise RogerError("bad_config", f"The Nostr bridge is an optional extra. {advice}")
