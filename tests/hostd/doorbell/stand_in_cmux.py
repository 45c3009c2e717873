"""The three commands of cmux that a doorbell uses, as its documents describe them.

Its "socket" is a folder, with a file for each surface's screen.
"""

import json
import os
import sys
from pathlib import Path

folder = Path(os.environ["CMUX_SOCKET_PATH"])
command, flag, surface, *rest = sys.argv[1:]
if flag != "--surface" or not (screen := folder / surface).exists():
    sys.exit("Error: no such surface")
if command == "read-screen":
    print(screen.read_text().replace("_", ""))
else:
    with (folder / "typed").open("a") as typed:
        typed.write(json.dumps([command, *rest]) + "\n")
    if command == "send":  # _ is where the cursor stands
        screen.write_text(screen.read_text().replace("_", rest[0] + "_"))
