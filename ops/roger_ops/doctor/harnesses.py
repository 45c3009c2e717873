"""Whether each harness on this machine has what `roger install` would give it now."""

import os
from collections.abc import Iterator
from dataclasses import replace

from roger_contract.errors import RogerError
from roger_ops.doctor.finding import Finding, failed, ok, skipped
from roger_ops.install.command import pinned, program
from roger_ops.install.harnesses import HARNESSES, Setup
from roger_ops.install.plan import Plan


def examine(config: str | None) -> Iterator[Finding]:
    setup = Setup(program(), pinned(config), None)
    for name, harness in HARNESSES.items():
        if not harness.is_present():
            yield skipped(name, f"{harness.title} is not on this machine.")
            continue
        try:
            # It may have been installed with no config named, which then means the default one.
            plans = [Plan(harness, choice) for choice in (setup, replace(setup, config=None))]
        except RogerError as error:
            yield failed(name, error.message, f"Mend that file, then run `roger install {name}`.")
            continue
        plan = min(plans, key=lambda plan: len(plan.changes))
        if changes := plan.changes:
            files = ", ".join(os.path.basename(change.path) for change in changes)
            yield failed(
                name, f"{harness.title} is not connected, or not up to date ({files}).", f"roger install {name}"
            )
        else:
            yield ok(name, " ".join([f"{harness.title} is connected.", *plan.notes]))
