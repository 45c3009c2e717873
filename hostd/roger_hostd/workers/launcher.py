"""The first program in a worker's pane. It becomes the harness that a private file describes.

tmux would expand formats in a folder's name, split a command at a `;`, and show every variable to `ps`.
"""

import json
import os
import signal
import sys

_FROM_TMUX = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE")


def main(path: str) -> None:
    with open(path, "rb") as file:
        os.unlink(path)
        launch = json.load(file)
    terminal = {name: os.environ[name] for name in _FROM_TMUX if name in os.environ}
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores, and the harness would inherit
        signal.signal(number, signal.SIG_DFL)
    try:
        os.chdir(launch["folder"])
        os.execve(launch["argv"][0], launch["argv"], launch["variables"] | terminal | {"PWD": launch["folder"]})
    except OSError as error:
        sys.exit(f"Cannot start {launch['argv'][0]}: {error}")


if __name__ == "__main__":
    main(sys.argv[1])
