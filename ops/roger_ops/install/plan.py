"""All that installing or uninstalling would change for one harness, worked out before anything is written."""

import os
from contextlib import suppress

from roger_contract.errors import RogerError
from roger_ops.install import files, json_text, toml_text, traces
from roger_ops.install.entries import Values
from roger_ops.install.files import Change, Text
from roger_ops.install.harnesses import SKILL, Edit, Harness, Setup


class Plan:
    """With no setup, it is to uninstall."""

    def __init__(self, harness: Harness, setup: Setup | None) -> None:
        self.changes: list[Change] = []
        self.notes: list[str] = []
        self._harness, self._setup = harness, setup
        self._noted = files.read(harness.path(traces.FILE))
        self._traces = traces.Traces.decode(self._noted)
        self._values: Values = {}
        for path, edit in harness.edits().items():
            try:
                self._plan_settings(path, edit)
            except ValueError as error:
                advice = f"No file of {harness.title} was changed. Correct this one, and run the command again."
                raise RogerError("bad_config", f"{path} {error}. {advice}", {"path": path}) from None
        if harness.takes_skill:
            self._plan_skill(harness.path("skills", "roger-wilco", "SKILL.md"))
        if setup:
            self.notes += harness.cautions(self._values, setup)

    def apply(self) -> None:
        for change in self.changes:
            files.check_writable(change.path)
        folder, path = self._harness.folder, self._harness.path(traces.FILE)
        if self._setup:
            made = {made for change in self.changes for made in files.missing_folders(change.path)}
            self._traces.folders = sorted({*self._traces.folders, *(os.path.relpath(new, folder) for new in made)})
        noted = self._traces.encode() if self._setup else None
        own = [Change(path, self._noted, noted)] if noted != self._noted else []
        # Whenever this is cut short, the traces cover all that is installed.
        files.apply([*own, *self.changes] if self._setup else [*self.changes, *own])
        if not self._setup:
            ours = (os.path.normpath(os.path.join(folder, name)) for name in self._traces.folders)
            for made_folder in sorted(ours, reverse=True):
                with suppress(OSError):  # it holds something of the user's by now
                    os.rmdir(made_folder)

    def _plan_settings(self, path: str, edit: Edit) -> None:
        raw, name = files.read(path), os.path.basename(path)
        file = Text.decode(raw or b"")
        if not self._setup and "roger" not in file.text:  # whatever else may be wrong with it
            return
        form = toml_text if name.endswith(".toml") else json_text

        def edited(text: str, setup: Setup | None) -> str:
            old = form.parse(text)
            new = edit(old, setup)
            self._values |= new if setup else {}
            if json_text.same(old, new):
                return text
            result: str = form.rewrite(text, new, file.newline)
            with suppress(ValueError):
                if json_text.same(form.parse(result), new):
                    return result
            raise ValueError("has a form that cannot be edited safely")

        if self._setup:
            self._caution(path, file)
        if (text := edited(file.text, self._setup)) == file.text:
            return
        if not self._setup:
            original = self._traces.restore(name, text)
            self.changes.append(Change(path, raw, None if original is None else file.encode(original)))
            return
        earlier = edited(file.text, None)
        original = self._traces.restore(name, earlier) if earlier != file.text else None if raw is None else earlier
        self._traces.note(name, edited(text, None), original)
        self.changes.append(Change(path, raw, file.encode(text)))

    def _caution(self, path: str, file: Text) -> None:
        title = self._harness.title
        if file.encoding != "utf-8":
            self.notes.append(f"{path} is in UTF-16, and stays so. {title} may not read it: save it as UTF-8.")
        elif file.mark and os.path.basename(path) in self._harness.refuses_marks:
            self.notes.append(f"{path} keeps its byte-order mark, but {title} ignores the file until that is removed.")
        if path.endswith(".json") and not json_text.is_strict(file.text):
            self.notes.append(f"{path} keeps its comments or trailing commas, but {title} reads only plain JSON.")

    def _plan_skill(self, path: str) -> None:
        there, ours = files.read(path), files.read(SKILL)
        if os.path.realpath(path) == os.path.realpath(SKILL):  # the user has linked it, and it is not a copy
            return
        if there is not None and there != ours and traces.digest(there) != self._traces.skill:
            self.notes.append(f"{path} has been edited, so it stays as it is.")
            return
        wanted = ours if self._setup else None
        self._traces.skill = traces.digest(wanted) if wanted else None
        if there != wanted:
            self.changes.append(Change(path, there, wanted))
