from tests.adapters.conformance.conftest import checkout, installed
from tests.adapters.hooks.fixtures import codex_program, peer, replay

__all__ = ["checkout", "codex_program", "installed", "peer", "replay"]
