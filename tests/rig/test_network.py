import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.rig.model import Model
from tests.rig.network import LoopbackOnly

pytestmark = pytest.mark.extended

_LOOK = """
import json, socket, sys, urllib.request
asked = json.dumps({"model": "m", "messages": [{"role": "user", "content": "hello"}]}).encode()
answer = urllib.request.urlopen(sys.argv[1] + "/v1/chat/completions", asked).status
print(json.dumps([answer, open("/proc/net/route").read().splitlines()[1:]]))
"""


def test_a_confined_program_reaches_the_model_and_has_no_route_out(tmp_path):
    with Model() as model, closing(LoopbackOnly(model)) as network:
        env = network.confine(Path(shutil.which("env")), tmp_path)
        seen = subprocess.check_output([env, env, sys.executable, "-c", _LOOK, model.url], env={})
        assert json.loads(seen) == [200, []]
