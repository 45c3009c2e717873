"""The Python client of Roger-Wilco. The names in `__all__` are public, and the modules of this package are not."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_contract.errors import RogerError
    from roger_contract.models.local import Hello, Transcript
    from roger_wilco.async_client import AsyncClient
    from roger_wilco.catalogue import tools
    from roger_wilco.client import Client

__all__ = ["AsyncClient", "Client", "Hello", "RogerError", "Transcript", "tools"]

_HOMES = {
    "AsyncClient": "roger_wilco.async_client",
    "Client": "roger_wilco.client",
    "Hello": "roger_contract.models.local",
    "RogerError": "roger_contract.errors",
    "Transcript": "roger_contract.models.local",
    "tools": "roger_wilco.catalogue",
}


def __getattr__(name: str) -> object:
    # Commands and hooks live in this package too, and must not pay for pydantic.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(__import__(_HOMES[name], fromlist=[name]), name)
