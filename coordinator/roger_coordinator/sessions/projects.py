"""Gives each project a workspace: the same for all its checkouts, and another for a project of the same name."""

from roger_contract.errors import RogerError
from roger_contract.models.link import Placed, Project
from roger_coordinator.db.database import Tx

_USES = """
    SELECT name, EXISTS (SELECT FROM projects WHERE workspace = name) AS has_project,
                 EXISTS (SELECT FROM sessions WHERE workspace = name) AS has_sessions
    FROM unnest($1::text[]) WITH ORDINALITY AS asked(name, place) ORDER BY place
"""


async def place(tx: Tx, project: Project) -> Placed:
    await tx.db.execute("LOCK TABLE projects IN EXCLUSIVE MODE")  # or two projects could both find a name free
    marks = list(filter(None, (project.origin, project.root)))
    known = {row[0]: row[1] for row in await tx.db.fetch("SELECT * FROM projects WHERE mark = ANY($1)", marks)}
    uses = await tx.db.fetch(_USES, project.names)
    # Sessions that have the project's own name, and belong to no other, were in it before it was recorded here.
    existing = uses[0]["name"] if uses[0]["has_sessions"] and not uses[0]["has_project"] else None
    free = next((row["name"] for row in uses if not (row["has_project"] or row["has_sessions"])), None)
    if not (workspace := known.get(project.origin) or existing or known.get(project.root) or free):
        raise RogerError("already_exists", "Every name for this workspace is taken. Set ROGER_WILCO_WORKSPACE.")
    await tx.db.execute("INSERT INTO projects SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING", marks, workspace)
    return Placed(workspace=workspace)
