"""What makes two sends the same."""

import hashlib
import json

from pydantic_core import to_json

from roger_contract.models.messages import Reply, Send

# These may differ between two tries of one send.
_CIRCUMSTANCES = {"id", "await_recipient", "branch", "commit"}
_canonical = json.JSONEncoder(sort_keys=True).encode


def fingerprint(content: Send | Reply) -> bytes:
    """Only fields that are set count, so that a field added later leaves stored fingerprints valid."""
    fields = {name: value for name, value in vars(content).items() if value is not None and name not in _CIRCUMSTANCES}
    if "data" in fields:
        fields["data"] = _canonical(fields["data"])
    return hashlib.blake2b(to_json(sorted(fields.items())), digest_size=16).digest()
