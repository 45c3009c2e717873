"""Works out what installing or uninstalling would change for one harness, before anything is written."""

import os
from contextlib import suppress

from roger_contract.errors import RogerError
from roger_ops.install import files, json_text, toml_text, undo_log
from roger_ops.install.entries import Values
from roger_ops.install.files import Change, Text
from roger_ops.install.harnesses import SKILL, Edit, Harness, Problem, Setup


class Plan:
    """The changes that install `setup`, or that uninstall if there is none."""

    def __init__(self, harness: Harness, setup: Setup | None) -> None:
        self.changes: list[Change] = []
        self.notes: list[str] = []
        self.problems: list[Problem] = []
        self._harness, self._setup = harness, setup
        self._stored_log = files.read(harness.path(undo_log.FILE))
        self._undo = undo_log.UndoLog.decode(self._stored_log)
        self._values: Values = {}
        for path, edit in harness.edits().items():
            try:
                self._plan_settings(path, edit)
            except ValueError as error:
                advice = f"No file of {harness.title} was changed. Correct this one, and run the command again."
                raise RogerError("bad_config", f"{path} {error}. {advice}", {"path": path}) from None
        for path, original in harness.copies().items():
            if (there := files.read(path)) != (wanted := files.read(original) if setup else None):
                self.changes.append(Change(path, there, wanted))
        if harness.needs_skill_copy:
            self._plan_skill(harness.path("skills", "roger-wilco", "SKILL.md"))
        if setup:
            self.problems += harness.problems(self._values, setup)
        else:
            found = ((path, files.read(path)) for path in harness.leftovers())
            self.changes += [Change(path, content, None) for path, content in found if content is not None]

    def apply(self) -> None:
        for change in self.changes:
            files.check_writable(change.path)
        folder, path = self._harness.folder, self._harness.path(undo_log.FILE)
        if self._setup:
            made = {made for change in self.changes for made in files.missing_folders(change.path)}
            self._undo.folders = sorted({*self._undo.folders, *(os.path.relpath(new, folder) for new in made)})
        log = self._undo.encode() if self._setup else None
        own = [Change(path, self._stored_log, log)] if log != self._stored_log else []
        # In this order, the undo log covers all that is installed, wherever this is cut short.
        files.apply([*own, *self.changes] if self._setup else [*self.changes, *own])
        if not self._setup:
            ours = (os.path.normpath(os.path.join(folder, name)) for name in self._undo.folders)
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
            self._check_format(path, file)
        if (text := edited(file.text, self._setup)) == file.text:
            return
        self.notes += self._harness.follow_ups(form.parse(file.text), form.parse(text))
        if not self._setup:
            original = self._undo.restore(name, text)
            self.changes.append(Change(path, raw, None if original is None else file.encode(original)))
            return
        if (without_ours := edited(file.text, None)) != file.text:  # an earlier install has recorded the original
            original = self._undo.restore(name, without_ours)
        else:
            original = None if raw is None else file.text
        self._undo.record(name, edited(text, None), original)
        self.changes.append(Change(path, raw, file.encode(text)))

    def _check_format(self, path: str, file: Text) -> None:
        """Report a format that we can edit, and that the harness cannot read."""
        harness, name = self._harness, os.path.basename(path)
        ignored = f"{harness.title} cannot read {path}, which"
        if file.encoding != "utf-8" and name not in harness.reads_utf16:
            self.problems.append(Problem(f"{ignored} is in UTF-16.", "Save it as UTF-8."))
        elif file.bom and name in harness.refuses_bom:
            self.problems.append(Problem(f"{ignored} has a byte-order mark.", "Save it without one."))
        needs_strict_json = name.endswith(".json") and not harness.reads_trailing_commas
        if needs_strict_json and not json_text.is_strict(file.text, but_for_comments=harness.reads_comments):
            flaw = "trailing commas" if harness.reads_comments else "comments or trailing commas"
            self.problems.append(Problem(f"{ignored} has {flaw}.", "Leave only plain JSON."))

    def _plan_skill(self, path: str) -> None:
        there, ours = files.read(path), files.read(SKILL)
        if os.path.realpath(path) == os.path.realpath(SKILL):  # the user has linked it, and it is not a copy
            return
        if there is not None and there != ours and undo_log.digest(there) != self._undo.skill:
            self.notes.append(f"{path} has been edited, so it stays as it is.")
            return
        wanted = ours if self._setup else None
        self._undo.skill = undo_log.digest(wanted) if wanted else None
        if there != wanted:
            self.changes.append(Change(path, there, wanted))
