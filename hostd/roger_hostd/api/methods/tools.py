"""Carries out agents' tool calls, so that every harness gets the same behaviour and the same words."""

import asyncio
import dataclasses
from typing import Any

from roger_contract import envelope, globs, ids, limits, wire
from roger_contract import operations as op
from roger_contract.errors import RogerError, UnknownFeature
from roger_contract.models.local import ToolCall, ToolResult
from roger_contract.models.messages import Message
from roger_contract.models.sending import Content, Sent
from roger_contract.operations import Operation
from roger_contract.tools import TOOLS, Tool
from roger_hostd.api.caller import SocketCaller
from roger_hostd.api.methods import attachments, reading, short_names, summaries, table, waiting
from roger_hostd.sessions import guidance

Json = dict[str, Any]

_PAGE = 10
_TASKS = 50
_EMPTY = "No mail."
_SHOWN = "You have been shown {id} already. roger_message reads it again."
_CUT_SHORT = "A call can wait only {seconds:.0f} s here. Nothing has failed: call again to go on waiting."
_NOT_OVER = "A call can wait only {seconds:.0f} s here. Nothing has failed: do not send it again, but use roger_wait."
_QUEUED = (
    "It is queued on this host, and nobody has it yet: the coordinator is away, or earlier mail is ahead of it. "
    "It goes by itself, so do not send it again. No answer can come until then."
)
_ENDINGS = {
    "question": "The other side is waiting for you. Answer this first, and then wait again:",
    "interrupted": "This needs you first. What you waited for goes on:",
    "owner_gone": "Its owner is gone. The task stays open in case it returns: cancel it before you give it to another.",
}
_FRAME_BYTES = 200
_BLOCKING = ("await_recipient", "wait", "timeout")  # the fields by which a request asks to block


class ToolRun:
    def __init__(self, caller: SocketCaller, call: ToolCall) -> None:
        self._caller, self._call = caller, call
        self._budget = call.budget or 2**31
        self._timer = asyncio.get_running_loop().time
        self._deadline = self._timer() + (call.longest_wait or 2 * limits.LONGEST_WAIT)
        self._is_cut_short = False

    async def result(self) -> ToolResult:
        try:
            return ToolResult(text=await self._text(), failed=False)
        except RogerError as error:
            message, mail = (
                summaries.in_tool_terms(self._caller.peer.explain(error).message),
                waiting.mail_behind(error),
            )
            message = message if mail else self._with_advice(message, error.code)
            lines = [envelope.line({"error": {"code": error.code, "message": message}})]
            return ToolResult(text=await self._with_mail(lines, [mail] if mail else []), failed=True)

    def _with_advice(self, message: str, code: str) -> str:
        is_worth_repeating = self._is_cut_short and code in ("claim_conflict", "unknown_recipient")
        return f"{message} {_CUT_SHORT.format(seconds=self._call.longest_wait)}" if is_worth_repeating else message

    async def _text(self) -> str:
        if (tool := TOOLS.get(self._call.name)) is None:
            raise UnknownFeature("unknown_operation", f"There is no such tool. The tools are {', '.join(TOOLS)}.")
        operation, arguments = _action(tool, self._call.arguments)
        match operation:
            case op.SEND:
                return await self._send(arguments)
            case op.FETCH:
                return await self._fetch(arguments)
            case op.READ:
                return await self._read(arguments)
            case op.WAIT:
                return await self._wait(arguments)
            case op.IDENTITY:
                await self._change_standing(arguments)
            case op.REPLY:
                return await self._sent_text(
                    await self._perform(op.REPLY, arguments | {"re": arguments["id"], "id": self._call.id})
                )
            case op.CLAIM:
                arguments["waitId"] = self._call.id
            case op.CONFLICTS:
                keys = wire.parse(op.RELEASE.request, {"keys": arguments["keys"]}).keys
                arguments["paths"] = [key.removeprefix(globs.PREFIX) for key in keys]
            case op.ROOM_JOIN:  # with any settings that came along
                await self._perform(operation, arguments)
                operation = op.ROOM_SET
            case op.SEARCH:
                return summaries.hits(await self._perform(op.SEARCH, {"limit": _PAGE} | arguments), self._budget)
            case op.TASKS:
                arguments["limit"] = _TASKS
            case op.PEEK | op.STOP:
                arguments["who"] = arguments["alias"]
            case op.INBOX | op.THREAD | op.ENTITY | op.ROOM_HISTORY:
                arguments.setdefault("limit", _PAGE)
        return await self._summary(wire.dump(await self._perform(operation, arguments)), self._budget)

    async def _summary(self, fields: Json, budget: int) -> str:
        await short_names.shorten(self._caller, fields)
        if greeting := await self._greeting([]):
            fields["notes"] = greeting
        return summaries.summary(fields, budget)

    async def _greeting(self, notes: list[str]) -> list[str]:
        """Return the greeting, once, for a harness that has only the tools to bring it."""
        session, host = self._caller.session, self._caller.host
        is_owed = (
            session.evidence == "token" and session.profile.harness and guidance.GREETING not in session.profile.told
        )
        if not (is_owed and (text := await host.notes.greeting(session, notes))):
            return []
        await host.notes.note_told(session, {guidance.GREETING: guidance.NO_CARRIER})
        return [text]

    async def _lesson_once(self, topic: str) -> list[str]:
        """Return a lesson that no mail carries, unless the session has had it."""
        if topic in self._caller.session.profile.told:
            return []
        await self._caller.host.notes.note_told(self._caller.session, {topic: guidance.NO_CARRIER})
        return guidance.lessons([topic])

    async def _perform(self, operation: Operation[..., Any], arguments: Json) -> Any:
        request = self._request(operation, arguments)
        if isinstance(request, Content):
            await attachments.check_for_tool(self._caller, request)
        return await table.perform(self._caller, operation, request)

    def _request(self, operation: Operation[..., Any], arguments: Json) -> Any:
        """Return the operation's request, which blocks no longer than the call has left.

        Arguments that are meant for the tool's other actions are passed over: models fill those in too.
        """
        known = {wire.key_of(field.name) for field in dataclasses.fields(operation.request)}
        request = wire.parse(operation.request, {key: value for key, value in arguments.items() if key in known})
        left = max(self._deadline - self._timer(), 0)
        for name in _BLOCKING:
            if getattr(request, name, 0) > left:
                setattr(request, name, left)
                self._is_cut_short = True
        return request

    async def _send(self, arguments: Json) -> str:
        seconds = wire.parse(op.FETCH.request, {"wait": arguments.get("wait")}).wait  # checked before anything is sent
        sent = await self._perform(op.SEND, arguments | {"id": self._call.id})
        if seconds and sent.state != "refused":
            try:
                return await self._wait({"ids": [sent.id], "timeout": seconds}, sent, arguments.get("awaitRecipient"))
            except RogerError as error:
                return f"{await self._sent(sent, self._budget)}\nIt was sent, but waiting failed: {error.message}"
        return await self._sent_text(sent)

    async def _sent_text(self, sent: Sent) -> str:
        return await self._sent(sent, self._budget) + (f"\n{_QUEUED}" if sent.state == "queued" else "")

    async def _sent(self, sent: Sent, budget: int) -> str:
        """Sum up a send, without the address of its one recipient, whom the model has just named."""
        fields = wire.dump(sent)
        if sent.to and ":" in sent.to:
            for part in (fields, fields.get("task", {}), *fields.get("cautions", ())):
                for key in [key for key in ("to", "owner") if part.get(key) == sent.to]:
                    del part[key]
        return await self._summary(fields, budget)

    async def _fetch(self, arguments: Json) -> str:
        if (session := self._caller.session).evidence == "transcript":
            request = self._request(op.RECEIVE, arguments | {"budget": self._call.budget, "againAfter": 0})
            mail = await self._caller.host.offers.receive(session, request, by_tool=True)
            empty = [] if mail.offers else [" ".join([_EMPTY, *await self._lesson_once(guidance.EMPTY)])]
            return mail.text + "".join(empty)
        leases = await self._perform(op.FETCH, arguments)
        leases.notes += await self._greeting(leases.notes)
        items = [guidance.Item(lease.id, 0, lease.envelope, lease.guidance) for lease in leases.messages]
        topics = guidance.due(session.profile, items, guidance.TOKENS)
        await self._caller.host.notes.note_told(session, topics)
        advice = guidance.lessons(topics) if items else [_EMPTY, *await self._lesson_once(guidance.EMPTY)]
        return summaries.leases(leases, session.profile.told, advice)

    async def _read(self, arguments: Json) -> str:
        offset = arguments.get("offset", 0)
        if type(offset) is not int or offset < 0:
            raise wire.invalid("offset: use the number that the last read gave.", "offset")
        return self._envelope_text(await self._perform(op.READ, arguments), self._budget, offset)

    async def _wait(self, arguments: Json, sent: Sent | None = None, await_recipient: float | None = None) -> str:
        """Wait, and acknowledge nothing: by the time that a wait ends, the harness may have given up on it."""
        request = self._request(op.WAIT, arguments | {"waitId": self._call.id})
        request.await_recipient = await_recipient or 0  # it blocks no longer for this, so it is not cut short
        waited = await waiting.outcome(self._caller, request)
        for status in waited.messages:
            if status.task and status.answer:
                status.task.progress = None  # its answer has overtaken that
        lines = [await self._summary(wire.dump(waited), self._budget // 2)]
        if sent and (sent.refused or (sent.cautions and not waited.succeeded)):
            lines.append(f"When it was sent: {await self._sent(sent, self._budget // 4)}")
        if any(status.state == "queued" for status in waited.messages):
            lines.append(_QUEUED)
        if waited.outcome == "timeout" and self._is_cut_short:
            lines.append(_NOT_OVER.format(seconds=self._call.longest_wait))
        if waited.outcome in _ENDINGS:
            lines.append(_ENDINGS[waited.outcome])
        return await self._with_mail(lines, waiting.mail_in(waited))

    async def _with_mail(self, lines: list[str], mail: list[Message]) -> str:
        """Join a result's lines, and the envelopes of the mail that has ended its wait, unless the session has them."""
        session = self._caller.session
        if mail and session.evidence == "token":
            lines[1:1] = await self._lesson_once(guidance.WAITED)
        if mail:
            self._caller.host.watcher.expect(session)
        for message in mail:
            room = self._budget - sum(len(line.encode()) + 1 for line in lines)
            is_known = await reading.is_in_context(self._caller, message)
            lines.append(_SHOWN.format(id=ids.short(message.id)) if is_known else self._envelope_text(message, room))
        return "\n".join(lines)

    def _envelope_text(self, message: Message, room: int, offset: int = 0) -> str:
        """Return the envelope, or as much of it as fits, in the form that counts as evidence."""
        assert message.envelope is not None
        caption = f"{text}\n" if not offset and (text := attachments.caption(message)) else ""
        room -= len(caption.encode())
        line, end = message.envelope, len(raw := message.envelope.encode())
        if offset or end > room:
            line, end = envelope.part(message.id, raw, (offset, end), max(room - _FRAME_BYTES, 0)) or ("", offset)
        self._caller.host.baselines.note_read(self._caller.session, message)
        self._caller.session.note_offer(message.id, (offset, end), self._caller.host.clock(), by_tool=True)
        if end < len(raw):
            return f"{caption}{line}\nFor the rest: roger_message with id {ids.short(message.id)} and offset {end}."
        return caption + line or "There is no more of it."

    async def _change_standing(self, arguments: Json) -> None:
        if not isinstance(arguments.get("archived", False), bool):  # the text "false" must not archive it
            raise wire.invalid("archived: use true or false.", "archived")
        if "rank" in arguments:
            await self._perform(op.RANK, arguments)
        if "archived" in arguments:
            await self._perform(op.ARCHIVE, {"undo": not arguments["archived"]})


def _action(tool: Tool, given: Json) -> tuple[Operation[..., Any], Json]:
    arguments = {key: value for key, value in given.items() if key in ("body", "displayName") or value not in ("", [])}
    action = arguments.pop("action", next(iter(tool.actions)))
    if not isinstance(action, str) or action not in tool.actions:
        raise wire.unknown_feature(f"action: use one of {', '.join(tool.actions)}.", "action")
    for key in arguments.keys() - {*tool.fields, *tool.unlisted}:
        shown = key[: limits.SUBJECT_CHARS]
        raise wire.unknown_feature(f"{tool.name} has no {shown}. It takes {', '.join(tool.fields)}.", key)
    for key in tool.required:
        if key not in arguments:
            raise wire.invalid(f"{tool.name} needs {key}.", key)
    return tool.actions[action], arguments
