// Who is doing what.

import { faint, listing, named, row, section, taskBadge, when } from "./parts.js";
import { matches, state } from "./state.js";
import { nameOf } from "./words.js";

/** @param {OpenTask[]} listed @param {string} none */
export function taskTable(listed, none) {
  const rows = listed
    .filter((t) => matches(t.id, t.subject, t.progress, t.state, nameOf(t.owner), nameOf(t.sender)))
    .map((t) =>
      row(
        t.id,
        ["message", t.id],
        [t.subject, t.progress && faint(` · ${t.progress}`)],
        taskBadge(t),
        named(nameOf(t.owner)),
        named(nameOf(t.sender)),
        when(t.sentAt),
        when(t.deadline),
      ),
    );
  return listing("tasks", ["Task", "State", "Owner", "For", "Opened", "Due"], rows, none);
}

export function tasks() {
  return section("Open tasks", null, taskTable(state.lists.tasks, "No task is open."));
}
