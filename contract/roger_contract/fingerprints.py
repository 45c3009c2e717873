"""What makes two sends the same."""

import hashlib
import json

from roger_contract.models.messages import Reply, Send

# These may differ between two tries of one send.
_CIRCUMSTANCES = {"id", "await_recipient", "branch", "commit"}
_canonical = json.JSONEncoder(sort_keys=True).encode


def fingerprint(content: Send | Reply) -> bytes:
    """Only fields that are set count, so that a field added later leaves stored fingerprints valid."""
    fields = {name: value for name, value in vars(content).items() if value is not None}
    said = _canonical({name: fields[name] for name in fields.keys() - _CIRCUMSTANCES})
    return hashlib.blake2b(said.encode(), digest_size=16).digest()
