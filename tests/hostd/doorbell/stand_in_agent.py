"""A terminal agent that logs each line that it is given, and runs those that start with `!`.

With `raw` for a prompt, it echoes nothing.
"""

import os
import subprocess
import sys
import termios

log, prompt = sys.argv[1:]
if prompt == "raw":
    prompt, modes = "\r> ", termios.tcgetattr(0)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(0, termios.TCSANOW, modes)
while True:
    print(prompt, end="", flush=True)
    line = sys.stdin.readline().rstrip("\n")
    if line == "quit":
        break
    if line == "become a shell":
        os.execv("/bin/sh", ["sh", "-i"])
    if line == "edit":
        subprocess.run(["./vi", "-"])
    elif line.startswith("!"):  # as agents run their tools: in a shell, away from the terminal
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(f"{line[1:]}; true", shell=True, start_new_session=True, text=True, **streams)
        line = "!" + done.stdout.strip().replace("\n", " ")
    else:
        print("ok")
    with open(log, "a") as file:
        file.write(line + "\n")
