"""What both clients share: who they act for, and how an operation becomes a typed method."""

import os
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, Generic, ParamSpec, TypeVar, overload

from roger_contract import wire
from roger_contract.models.local import Hello
from roger_contract.operations import Operation
from roger_wilco import environment

P = ParamSpec("P")
R = TypeVar("R")


def params_of(request: Any) -> dict[str, Any]:
    """Turn a request into the socket's parameters, without its defaults.

    Nothing is checked here: the daemon validates, so that every client gets the same errors.
    """
    return {
        wire.key_of(name): params_of(value) if hasattr(value, "__dataclass_fields__") else value
        for name, value in vars(request).items()
        if value is not None and value is not getattr(type(request), name, None)
    }


class Method(Generic[P, R]):
    """Makes an operation a method of both clients, with its request's signature. On the asyncio one, it is awaited."""

    def __init__(self, operation: Operation[P, R]) -> None:
        self.operation, self.__doc__ = operation, operation.help

    @overload
    def __get__(self, client: AbstractContextManager[Any], owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: AbstractAsyncContextManager[Any], owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> "Method[P, R]": ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self
        return lambda *args, **kwargs: client.call(self.operation, self.operation.build(*args, **kwargs))


class BaseClient:
    def __init__(
        self,
        session: str | Hello | None = None,
        *,
        person: bool = False,
        script: str | None = None,
        transcript: str | os.PathLike[str] | None = None,
        alias: str | None = None,
        workspace: str | None = None,
        config: str | os.PathLike[str] | None = None,
    ) -> None:
        """Act for a session, the user or a named script. With none, it is whoever the `roger` command would be.

        `transcript` is a file in the plain format, or FORMAT:PATH. A `Hello` in place of `session` says it all.
        """
        if isinstance(session, Hello):
            hello = params_of(session)
        else:
            path = os.fspath(transcript) if transcript else None
            hello = environment.hello(session, person=person, script=script, transcript=path)
        chosen = {key: value for key, value in (("alias", alias), ("workspace", workspace)) if value}
        if isinstance(session, str) and (alias or hello.get("alias")) and not hello.get("harness"):
            hello["resident"] = True  # so that its role can pass on as soon as this process exits
        self._prepare(hello | chosen, os.fspath(config) if config else None)

    def _prepare(self, hello: dict[str, Any], config: str | None) -> None:
        raise NotImplementedError
