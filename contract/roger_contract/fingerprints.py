"""Hashes a send's content, which tells a retry from another message under the same ID or key."""

import hashlib
import json

from pydantic_core import to_json

from roger_contract.models.sending import Reply, Send

# These may differ between two tries of one send.
_MAY_DIFFER = {"id", "await_recipient", "branch", "commit", "disk"}
_canonical = json.JSONEncoder(sort_keys=True).encode


def fingerprint(content: Send | Reply) -> bytes:
    """Hash the fields that are set, and no others, so that a field added later leaves stored fingerprints valid."""
    fields = {name: value for name, value in vars(content).items() if value is not None and name not in _MAY_DIFFER}
    if "data" in fields:
        fields["data"] = _canonical(fields["data"])
    return hashlib.blake2b(to_json(sorted(fields.items())), digest_size=16).digest()
