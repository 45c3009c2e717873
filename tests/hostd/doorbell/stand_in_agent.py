"""A terminal agent that logs each line that it is given, and runs those that start with `!`.

It logs a line only once it has prompted for the next. With `raw` for a prompt, it echoes nothing.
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
answer, line = "", "!started"
while True:
    os.write(1, (answer + prompt).encode())  # in one piece: a blank row between the two would pass for an empty input
    with open(log, "a") as file:
        file.write(line + "\n")
    answer, line = "", sys.stdin.readline().rstrip("\n")
    if line == "quit":
        break
    if line == "become a shell":
        os.execv("/bin/sh", ["sh", "-i"])
    if line == "edit":
        subprocess.run(["./vi", "-"])
    elif line == "lend to a shell":  # with no job control, it stays in our process group
        subprocess.run(["sh", "+m", "-i"], env=os.environ | {"PS1": "> "})
    elif line == "keep a shell":
        kept = subprocess.Popen(["sh"], stdin=subprocess.PIPE)
    elif line.startswith("!"):  # as agents run their tools: in a shell, away from the terminal
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(f"{line[1:]}; true", shell=True, start_new_session=True, text=True, **streams)
        line = "!" + done.stdout.strip().replace("\n", " ")
    else:
        answer = "ok\n"
