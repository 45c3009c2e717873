"""The model that the manual recommends for `echoModel`, in `.tools/`.

It is converted from its weights, since some mirrors of the hub leave out its ONNX files.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.rig.programs import TOOLS

_NAME = "cross-encoder/nli-deberta-v3-base"
_CONVERTERS = ["torch==2.13.0", "transformers==5.27.1", "onnx==1.24.0"]


def folder():
    model = TOOLS / _NAME.rpartition("/")[2]
    if not model.exists():
        TOOLS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TOOLS) as scratch:
            python, script = f"{scratch}/bin/python", Path(__file__).with_name("export_onnx.py")
            subprocess.run([sys.executable, "-m", "venv", scratch], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *_CONVERTERS], check=True)
            subprocess.run([python, "-I", script, _NAME, f"{scratch}/model"], check=True)
            Path(scratch, "model").rename(model)
    return str(model)


if __name__ == "__main__":
    print(folder())
