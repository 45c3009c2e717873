"""What a Pi shows of the extension's state."""

from tests.rig.pi import PiTui


def footer(pi):
    if isinstance(pi.harness, PiTui):
        return pi.harness.screen().rpartition("\n")[2]
    texts = [event.get("statusText", "") for event in pi.harness.events if event.get("method") == "setStatus"]
    return texts[-1] if texts else ""


def shows_waiting(pi, count):
    """The extension has heard of the mail, and has had the daemon's answer about it."""
    pi.until(lambda: f"· {count} waiting" in footer(pi), f"{count} waiting in the footer")


def notice(pi, words, since=0):
    def find():
        notices = (event["message"] for event in pi.harness.events[since:] if event.get("method") == "notify")
        return next((text for text in notices if words in text), None)

    return pi.until(find, f"a notice with {words!r}")


def gets(pi, peer, sent, bodies):
    """The mail is delivered, and the context holds exactly these bodies, also one turn later."""
    peer.sees_delivered(pi, *sent)
    pi.until(lambda: len(pi.bodies()) >= len(bodies), "the model to get the mail")
    pi.harness.wait_idle()
    pi.turn()
    assert pi.bodies() == bodies
