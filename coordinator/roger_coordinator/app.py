"""Assembles the FastAPI app: the operations, the other routes of the API, and the web board."""

from typing import Any

from fastapi import FastAPI

from roger_contract.settings import CoordinatorSettings
from roger_coordinator.api import attachments, errors, operations, routes
from roger_coordinator.api.versions import VersionCheck
from roger_coordinator.db.database import Database
from roger_coordinator.db.wakeups import Wakeups
from roger_coordinator.web import routes as web

# FastAPI's telemetry would follow stray OTEL_* variables.
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "operation_spans", "auto_configure"), False)


def create(database: Database, wakeups: Wakeups, settings: CoordinatorSettings) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=_NO_TELEMETRY)
    app.state.database, app.state.wakeups, app.state.settings = database, wakeups, settings
    app.add_middleware(VersionCheck)
    for failure in errors.FAILURES:
        app.add_exception_handler(failure, errors.respond)
    operations.mount(app)
    attachments.mount(app)
    routes.mount(app)
    web.mount(app, database, wakeups)
    return app
