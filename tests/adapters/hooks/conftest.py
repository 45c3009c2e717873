from tests.adapters.hooks.fixtures import codex_program, peer, replay

__all__ = ["codex_program", "peer", "replay"]
