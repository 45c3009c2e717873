"""The three commands of cmux that a doorbell uses, as its documents and its users' reports describe them.

Its "socket" is a folder, with a folder for each workspace and in that a file for each surface's screen. A file
`refusal` there makes it turn the caller away with that text. With a file `finds-anywhere`, it is a version that
needs no workspace to find a surface.
"""

import argparse
import json
import os
import sys
from pathlib import Path

folder = Path(os.environ["CMUX_SOCKET_PATH"])
parser = argparse.ArgumentParser()
parser.add_argument("command")
parser.add_argument("--surface", required=True)
parser.add_argument("--workspace", default=os.environ.get("CMUX_WORKSPACE_ID"))
parser.add_argument("rest", nargs="*")
args = parser.parse_intermixed_args()

if (folder / "refusal").exists():
    sys.exit((folder / "refusal").read_text())
workspace = args.workspace or ("*" if (folder / "finds-anywhere").exists() else "selected")
if not (screen := next(folder.glob(f"{workspace}/{args.surface}"), None)):
    sys.exit("Error: invalid_params: Surface is not a terminal")
if args.command == "read-screen":
    print(screen.read_text().replace("_", ""))
else:
    with (folder / "typed").open("a") as typed:
        typed.write(json.dumps([args.command, *args.rest]) + "\n")
    if args.command == "send":  # _ is where the cursor stands
        screen.write_text(screen.read_text().replace("_", args.rest[0] + "_"))
