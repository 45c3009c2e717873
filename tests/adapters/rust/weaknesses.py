"""Mistakes that a daemon's author might make, each patched into the real daemon."""

import json
import re
from contextlib import suppress
from dataclasses import replace

from roger_contract import envelope
from roger_hostd.inbound import evidence
from roger_hostd.inbound.offers import Offers
from roger_hostd.storage import inbox
from roger_hostd.transcripts import formats, scanner
from roger_hostd.transcripts.reader import Reading, Row


def wrap(patch, owner, name, wrapper):
    real = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments: wrapper(real, *arguments))


def reread(patch, texts):
    """Claude Code's reader gets `texts(real, record, session)` in place of its own."""
    reader = formats.READERS["claude"]
    patch.setitem(formats.READERS, "claude", replace(reader, texts=lambda *given: texts(reader.texts, *given)))


def strings(value):
    """Every string in it, and in the JSON that those hold."""
    if isinstance(value, str):
        yield value
        with suppress(ValueError):
            yield from strings(json.loads(value))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def takes_nothing(patch):
    patch.setattr(envelope, "sightings", lambda text: [])


def knows_no_parts(patch):
    wrap(patch, envelope, "sightings", lambda real, text: [] if '"offset":' in text else real(text))


def takes_an_offer(patch):
    async def receive(real, self, session, request):
        mail = await real(self, session, request)
        if not request.peek:
            shown = [offer.id for offer in mail.offers]
            await self.store.write(inbox.deliver, session.id, shown, "transcript", self.clock())
            self.reporter.settled()
        return mail

    wrap(patch, Offers, "receive", receive)


def takes_an_id(patch):
    def lines(real, file, start):  # past the scanner's shortcut, which looks for this word
        return ((line.replace(b"{", b'{"offset":0,', 1), end) for line, end in real(file, start))

    def sightings(real, text):
        return [envelope.Sighting(text, 0, 0, "ID")] if re.fullmatch("[0-9a-f-]{36}", text) else real(text)

    wrap(patch, scanner, "_lines", lines)
    wrap(patch, envelope, "sightings", sightings)
    wrap(patch, evidence, "_is_whole", lambda real, line, seen: real(line, seen) or "ID" in [s.digest for s in seen])


def compares_no_bytes(patch):
    patch.setattr(envelope, "proven", lambda line, seen: [(s.offset, s.offset + s.length) for s in seen])


def asks_not_whose_record_it_is(patch):
    reread(patch, lambda real, record, session: real(record, record.get("sessionId")))


def takes_a_sidechain(patch):
    reread(patch, lambda real, record, session: real(record | {"isSidechain": False}, session))


def takes_the_assistant_for_the_user(patch):
    def texts(real, record, session):
        return real(record | {"type": "user"} if record["type"] == "assistant" else record, session)

    reread(patch, texts)


def takes_a_tools_input(patch):
    def texts(real, record, session):
        return strings(record) if '"tool_use"' in json.dumps(record) else real(record, session)

    reread(patch, texts)


def takes_a_summary(patch):
    reread(patch, lambda real, record, session: real(record | {"isCompactSummary": False}, session))


def waits_for_no_answer(patch):
    patch.setitem(formats.READERS, "gemini", replace(formats.READERS["gemini"], verdict=None))


def unquotes_bodies(patch):
    wrap(patch, envelope, "sightings", lambda real, text: [seen for inner in strings(text) for seen in real(inner)])


def adds_the_lengths_of_parts_up(patch):
    def is_whole(line, seen):
        return sum(end - start for start, end in envelope.proven(line.encode(), seen)) >= len(line.encode())

    patch.setattr(evidence, "_is_whole", is_whole)


def waits_for_no_line_feed(patch):
    def lines(real, file, reached):
        for line, reached in real(file, reached):  # noqa: B020
            yield line, reached
        file.seek(reached)
        yield file.read(), reached

    wrap(patch, scanner, "_lines", lines)


def remembers_a_replaced_file(patch):
    wrap(patch, scanner, "scan", lambda real, *arguments: real(*arguments)._replace(from_start=False))


def knows_a_file_by_its_inode_alone(patch):
    patch.setattr(scanner, "_mark", lambda file, reached: "")


def takes_any_path(patch):
    patch.setattr(formats, "validate", lambda transcript: None)


def searches_every_record(patch):
    def every_row(db, *_):
        return Reading([json.loads(data) for [data] in db.execute("SELECT data FROM part")], Row(0, ""), True)

    for name, reader in formats.READERS.items():
        careless = replace(reader, texts=lambda record, _: strings(record), owner=None, rows=reader.rows and every_row)
        patch.setitem(formats.READERS, name, careless)
