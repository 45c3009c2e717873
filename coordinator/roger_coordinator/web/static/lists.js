// The other views: each is a table or two of what the filter lets through.

import { breakButton, membershipButton, newRoomButton, releaseButton, retryButton } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import {
  button,
  destination,
  faint,
  labelled,
  lineBadge,
  link,
  listing,
  named,
  origin,
  row,
  section,
  subjectOf,
  when,
} from "./parts.js";
import { explain, toast } from "./prompts.js";
import { isFound, results } from "./search.js";
import { changed, matches, state } from "./state.js";
import { count, idOf, nameOf } from "./words.js";

// As in traffic.py and overview.py.
const PAGE = 50;
const LISTED = 500;

/** @type {Record<string, string>} */
const HOLDING = { pair: "Too fast an exchange", loop: "Slow loop", wakes: "Wake cap" };
/** @type {Record<string, string>} */
const READING = { echo: "Echoes", error: "Error noise", commitment: "Untracked promise" };

/** @param {unknown[]} items @param {string} which */
function cut(items, which) {
  return items.length >= LISTED && faint(`The ${which} ${LISTED}`);
}

/** @param {number} [before] */
async function turnTo(before) {
  try {
    state.earlier = before === undefined ? null : (await call("earlier", { before })).messages;
  } catch (failure) {
    toast(explain(failure), true);
  }
  changed();
}

export function messages() {
  const lines = state.earlier ?? state.lists.messages;
  const rows = lines
    .filter((m) => !isFound(m.id) && matches(m.id, m.subject, m.type, m.move, m.state, origin(m), destination(m)))
    .map((m) =>
      row(
        m.id,
        ["message", m.id],
        subjectOf(m),
        lineBadge(m),
        named(origin(m)),
        labelled("to", named(destination(m))),
        when(m.sentAt),
      ),
    );
  const id = state.filter.trim().toLowerCase();
  const columns = ["Subject", "State", "From", "To", "Sent"];
  if (id) {
    const lookUp = /^[0-9a-f][0-9a-f-]{7,35}$/.test(id) && link("message", id, "Look up this ID");
    return [
      results(lookUp),
      rows.length > 0 && section("Also in the list", null, listing("messages", columns, rows, "")),
    ];
  }
  const paging = [
    state.earlier && button("Latest", () => turnTo(), { class: "plain" }),
    lines.length === PAGE && button("Earlier", () => turnTo(lines.at(-1)?.position), { class: "plain" }),
  ];
  return section("Messages", paging, listing("messages", columns, rows, "No messages."));
}

export function claims() {
  const rows = state.lists.claims
    .filter((c) => matches(c.key, c.workspace, c.ownerAlias, c.note))
    .map((c) =>
      row(
        `${c.workspace} ${c.key}`,
        ["session", idOf(c.owner)],
        [h("code", {}, c.key), c.workspace && faint(` in ${c.workspace}`)],
        breakButton(c),
        named(c.ownerAlias),
        c.note && faint(c.note),
        labelled("claimed", when(c.claimedAt)),
        labelled(
          "expires",
          c.ttl || !state.sessions.get(idOf(c.owner))?.live ? when(c.expiresAt) : faint("with its holder"),
        ),
      ),
    );
  const columns = ["Claim", "Action", "Holder", "Note", "Since", "Expires"];
  return section("Claims", null, listing("claims", columns, rows, "Nothing is claimed."));
}

export function rooms() {
  const rows = state.lists.rooms
    .filter((r) => matches(r.room, r.topic))
    .map((r) =>
      row(
        r.room,
        ["room", r.room],
        h("b", {}, r.room),
        membershipButton(r.room),
        r.topic,
        count(r.memberCount, "member"),
        labelled("last post", when(r.lastPostAt)),
      ),
    );
  const none = "There are no rooms yet.";
  return section(
    "Rooms",
    newRoomButton(),
    listing("rooms", ["Room", "Action", "Topic", "Members", "Last post"], rows, none),
  );
}

/** @param {Guard} guard */
function guardRow(guard) {
  const { guard: kind, sessions, room, held, refused, until } = guard;
  const session = [...state.sessions.keys()].find((id) => nameOf(id) === sessions[0]);
  return row(
    `${kind} ${sessions} ${room}`,
    room ? ["room", room] : ["session", session ?? ""],
    HOLDING[kind] ?? READING[kind] ?? kind,
    kind in HOLDING && releaseButton(guard),
    [sessions.join(" and "), room && faint(` in ${room}`)],
    [held > 0 && `${held} held`, refused ? `${refused} refused` : ""],
    labelled("ends", until ? when(until) : kind in HOLDING && faint("when released")),
  );
}

export function stuck() {
  const dead = state.lists.dead
    .filter((d) => matches(d.id, d.subject, d.reason, nameOf(d.sender), nameOf(d.recipient)))
    .map((d) =>
      row(
        `${d.id} ${d.recipient}`,
        ["message", d.id],
        d.subject || faint("no subject"),
        d.canRetry && retryButton(d.id),
        labelled("to", named(d.recipientName ?? nameOf(d.recipient))),
        faint(d.reason),
        when(d.settledAt),
      ),
    );
  const guards = state.lists.guards.filter((g) => matches(g.guard, g.sessions, g.room)).map(guardRow);
  const letters = listing("stuck", ["Subject", "Action", "To", "Reason", "Died"], dead, "There are no dead letters.");
  return [
    section("Dead letters", cut(state.lists.dead, "newest"), letters),
    section(
      "Guards",
      null,
      listing("stuck", ["Guard", "Action", "On", "Mail", "Ends"], guards, "No guard has stepped in."),
    ),
  ];
}

export function entities() {
  const rows = state.lists.entities
    .filter((e) => matches(e.id, e.label, e.text))
    .map((e) => row(e.id, ["entity", e.id], h("b", {}, e.label), when(e.at), faint(e.text), `type ${e.type}`));
  const label = state.filter.trim();
  const none = "Nothing has been mentioned. A label in [[ ]] makes an entity.";
  return section(
    "Entities",
    label
      ? link("entity", label, "Look up this label")
      : cut(state.lists.entities, "latest") || faint("Mentioned lately"),
    listing("entities", ["Entity", "Mentioned", "In", "Type"], rows, none),
  );
}
