"""Python runs this first in each process of a target. It caps the process, and shortens its timeouts."""

import json
import os
import resource

from roger_contract import limits

for kind, most in json.loads(os.environ["TARGET_CAPS"]).items():
    resource.setrlimit(getattr(resource, kind), most)
for name, value in json.loads(os.environ["TARGET_LIMITS"]).items():
    assert hasattr(limits, name), name
    setattr(limits, name, value)
