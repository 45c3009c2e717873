// The hosts, and the sessions of each workspace.

import { h } from "./dom.js";
import { badge, button, empty, faint, labelled, row, section, table, when } from "./parts.js";
import { changed, matches, state } from "./state.js";
import { count, idOf, isRunning, nameOf, rankName } from "./words.js";

const COLUMNS = ["Session", "State", "Backlog", "Rank", "Working on", "Harness", "Host"];

/** Rows as they were last described. Of a thousand, an update touches few. @type {WeakMap<Session, [string, Tag]>} */
const described = new WeakMap();

/** @type {WeakMap<ListedTask[], Map<string, string>>} */
const byOwner = new WeakMap();

/** The subject of each session's latest task, worked out once for each list of tasks. */
function work() {
  const { tasks } = state.lists;
  const known = byOwner.get(tasks) ?? new Map(tasks.filter(isRunning).map((t) => [idOf(t.owner ?? ""), t.subject]));
  byOwner.set(tasks, known);
  return known;
}

/** A session that has gone still matters while mail waits for it, or it has a task. @param {Session} session */
export function isCurrent(session) {
  return session.standing === "active" && (session.live || session.undelivered > 0 || work().has(session.id));
}

/** @param {Host} host */
function hostState(host) {
  if (host.revoked) return "revoked";
  if (host.unconfirmed) return "unconfirmed";
  if (state.lists.cloned.includes(host.name)) return "cloned";
  if (host.live) return "live";
  return host.seenAt ? "unreachable" : "not joined";
}

/** @param {string} text */
function filterBy(text) {
  state.filter = state.filter === text ? "" : text;
  changed();
}

/** @param {Session[]} sessions */
function hosts(sessions) {
  const cards = state.lists.hosts.map((host) => {
    const own = sessions.filter((session) => session.host === host.name);
    const backlog = own.reduce((sum, session) => sum + session.undelivered, 0);
    const filter = `host:${host.name}`;
    const life = host.seenAt ? ["seen ", when(host.seenAt)] : count(own.filter(isCurrent).length, "session");
    return h(
      "button",
      {
        key: host.name,
        type: "button",
        "aria-pressed": String(state.filter === filter),
        onclick: () => filterBy(filter),
      },
      h("b", {}, host.name),
      badge(hostState(host)),
      faint(life, backlog > 0 && ` · backlog\u00a0${backlog}`),
    );
  });
  return section("Hosts", null, h("div", { class: "cards" }, cards), state.lists.hosts.map(unconfirmed));
}

/** @param {Host} host */
function unconfirmed({ name, unconfirmed }) {
  const command = h("code", {}, `roger host confirm ${name}`);
  const text = [
    `The credential of ${name} was restored from a backup. Unless it was revoked since, run `,
    command,
    " on the coordinator's machine.",
  ];
  return unconfirmed && h("p", { key: name, class: "caution" }, text);
}

/** @param {Session} session */
function isWanted(session) {
  if (state.filter.startsWith("host:")) return state.filter === `host:${session.host}`;
  const { id, displayName, presence, harness, kind, host, branch } = session;
  return matches(nameOf(id), id, displayName, presence, harness, kind, host, branch);
}

/** @param {Session} session @param {string | undefined} task */
function sessionRow(session, task) {
  const { id, alias, displayName, presence, standing, undelivered, rank } = session;
  const depends = `${state.place.id === id} ${task}`;
  const [before, drawn] = described.get(session) ?? [];
  if (drawn && before === depends) return drawn;
  const fresh = row(
    id,
    ["session", id],
    [h("b", {}, alias ?? id), id === state.me && faint(" you"), displayName && faint(` ${displayName}`)],
    badge(standing === "archived" ? standing : presence),
    undelivered > 0 &&
      labelled("backlog", h("span", { class: "count", title: `${undelivered} undelivered` }, undelivered)),
    rank && labelled("rank", h("span", { class: "tag" }, rankName(rank))),
    task ?? (session.branch && h("code", { class: "faint" }, session.branch)),
    faint(session.harness ?? session.kind),
    faint(session.host),
  );
  described.set(session, [depends, fresh]);
  return fresh;
}

/** @param {Session} a @param {Session} b */
function inOrder(a, b) {
  return +b.live - +a.live || (a.rank ?? 6) - (b.rank ?? 6) || ((a.alias ?? "") < (b.alias ?? "") ? -1 : 1);
}

export function fleet() {
  const all = [...state.sessions.values()];
  const absent = all.filter((session) => !isCurrent(session)).length;
  /** @type {Map<string, Session[]>} */
  const workspaces = new Map();
  for (const session of all) {
    if (!((state.showAll || state.filter || isCurrent(session)) && isWanted(session))) continue;
    if (!workspaces.get(session.workspace)?.push(session)) workspaces.set(session.workspace, [session]);
  }
  const groups = [...workspaces.keys()].sort().map((name) => {
    const sessions = workspaces.get(name)?.sort(inOrder) ?? [];
    const title = h("span", { role: "rowheader" }, h("b", {}, name), faint(count(sessions.length, "session")));
    const rows = sessions.map((session) => sessionRow(session, work().get(session.id)));
    return h("div", { key: name, role: "rowgroup" }, h("div", { class: "group", role: "row" }, title), rows);
  });
  const toggle = () => {
    state.showAll = !state.showAll;
    changed();
  };
  const more = `${state.showAll ? "Hide" : "Show"} ${absent} gone or archived`;
  const nobody = state.filter
    ? "No session matches the filter."
    : "No session is live. One appears when it first uses roger.";
  return [
    hosts(all),
    section(
      "Sessions",
      absent > 0 && !state.filter && button(more, toggle, { key: "more", class: "plain" }),
      groups.length ? table("sessions", COLUMNS, groups) : empty(nobody),
    ),
  ];
}
