"""Serves uploads and downloads. `upload` and `download` take a request that has been authenticated."""

from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Send

from roger_contract import wire
from roger_contract.errors import RogerError
from roger_contract.models.attachments import FILES_PATH, MEDIA_TYPE, TOKEN_FILES_PATH, AttachmentName
from roger_contract.models.messages import About
from roger_coordinator.api.authentication import as_host, as_token
from roger_coordinator.attachments import references
from roger_coordinator.attachments.store import FileStore, StoredFile
from roger_coordinator.db.database import Origin, Tx
from roger_coordinator.tracking import messages

# The bytes are anybody's. A browser saves them, and never takes them for a page or a script.
_NEVER_RENDERED = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "Cache-Control": "no-store",
}


def mount(app: FastAPI) -> None:
    app.state.files = FileStore(app.state.database)

    @app.put(FILES_PATH)
    async def upload_as_host(http: Request, origin: Annotated[Origin, Depends(as_host)]) -> Response:
        return await upload(http, origin)

    @app.put(TOKEN_FILES_PATH)
    async def upload_as_token(http: Request, origin: Annotated[Origin, Depends(as_token)]) -> Response:
        return await upload(http, origin)

    @app.get(FILES_PATH)
    async def download_as_host(http: Request, origin: Annotated[Origin, Depends(as_host)]) -> Response:
        return await download(http, origin, wire.parse(AttachmentName, dict(http.query_params)))


async def upload(http: Request, origin: Origin) -> Response:
    """Store a request's body as a file, and answer with its size and hash. `connections` lets a PUT be that large."""
    uploaded = await http.app.state.files.save(http.stream(), origin.host)
    return Response(wire.encode(uploaded), media_type="application/json")


async def download(http: Request, origin: Origin, wanted: AttachmentName) -> Response:
    """Answer with the bytes of a message's attachment."""

    async def find(tx: Tx) -> StoredFile:
        return await references.find(tx, await messages.read(tx, About(wanted.id)), wanted.name)

    file = await http.app.state.database.transact(find, origin)
    headers = _NEVER_RENDERED | {
        "Content-Length": str(file.size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(wanted.name, safe='')}",
    }
    return _Download(http.app.state.files.read(file), headers=headers, media_type=MEDIA_TYPE)


class _Download(StreamingResponse):
    async def stream_response(self, send: Send) -> None:
        """Hang up short of the promised length if Postgres fails, since it is too late for an error's status."""
        with suppress(RogerError):
            await super().stream_response(send)
