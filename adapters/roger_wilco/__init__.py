"""The Python client of Roger-Wilco: `Client`, `AsyncClient` and `RogerError`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_contract.errors import RogerError
    from roger_wilco.async_client import AsyncClient
    from roger_wilco.client import Client

__all__ = ["AsyncClient", "Client", "RogerError"]

_HOMES = {
    "AsyncClient": "roger_wilco.async_client",
    "Client": "roger_wilco.client",
    "RogerError": "roger_contract.errors",
}


def __getattr__(name: str) -> object:
    # Commands and hooks live in this package too, and must not pay for pydantic.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(__import__(_HOMES[name], fromlist=[name]), name)
