"""Stands where a harness would: it is the parent of the hooks that it is told to run."""

import json
import os
import subprocess
import sys
import threading


def run(command, event, variables, result):
    options = {"env": os.environ | variables, "start_new_session": True, "capture_output": True}
    done = subprocess.run(command, shell=True, input=event.encode(), **options)
    with open(result + ".new", "w") as file:
        json.dump({"status": done.returncode, "output": done.stdout.decode(), "errors": done.stderr.decode()}, file)
    os.rename(result + ".new", result)


for line in sys.stdin:
    threading.Thread(target=run, kwargs=json.loads(line), daemon=True).start()
