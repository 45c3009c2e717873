// The first view: what needs the person.

import { readAllButton, readButton } from "./actions.js";
import { h } from "./dom.js";
import { faint, listing, row, section, taskBadge } from "./parts.js";
import { matches, state } from "./state.js";

export function needs() {
  const { needs } = state.own;
  const rows = needs
    .filter((item) => matches(item.id, item.subject, item.peer))
    .map(({ id, subject, peer, status }) =>
      row(
        id,
        ["message", id],
        h("b", {}, subject),
        status === "unread" ? readButton(id) : taskBadge({ state: status === "accepted" ? status : "open" }),
        faint(peer),
      ),
    );
  const table = listing("needs", ["Subject", "Action", "From"], rows, "Nothing needs you.");
  return section("Needs you", needs.some((item) => item.status === "unread") && readAllButton(), table);
}
