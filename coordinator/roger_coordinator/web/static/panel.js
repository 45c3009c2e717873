// What is open beside the list: a session, a message, a room, an entity or a new message.

import { breakButton, membershipButton, pingButton, rankButtons } from "./actions.js";
import { call } from "./api.js";
import { composer } from "./composer.js";
import { conversation, said } from "./conversation.js";
import { h } from "./dom.js";
import { badge, button, digest, empty, facts, faint, link, section, sessionLink, taskBadge, when } from "./parts.js";
import { explain } from "./prompts.js";
import { changed, hrefOf, state } from "./state.js";
import { staffing } from "./tasks.js";
import { addressOf, currentOf, idOf, isOpen, nameOf } from "./words.js";

/** @typedef {[title: string, content: Content]} Shown */
/** @typedef {{ ask?: (id: string, before?: number) => Promise<unknown>, show: (id: string, answer: any) => Shown }} Kind */

const NAMED_MEMBERS = 12;

/** @type {Record<string, Kind>} */
export const KINDS = {
  session: { ask: (session) => call("backlog", { session }), show: session },
  room: { ask: (room, before) => call("posts", { room, before }), show: room },
  queue: { show: queue },
  entity: { ask: (label, before) => call("entity", { label, before }), show: entity },
  message: {
    ask: (id, before) => call("conversation", { id, before }),
    show: (_, answer) => (answer ? conversation(answer, paging(answer.earlier)) : ["Message", null]),
  },
  new: { show: () => ["New message", composer({ name: "new", verb: "Send", label: "Your message" })] },
};

/** @type {WeakMap<object, "asking" | "again">} */
const underway = new WeakMap();

/** Ask again about what is open. Changes that come during one request are covered by one more. */
export async function refresh() {
  const { detail, place } = state;
  const ask = KINDS[place.kind]?.ask;
  if (!ask) return;
  if (underway.has(detail)) return void underway.set(detail, "again");
  do {
    underway.set(detail, "asking");
    try {
      Object.assign(detail, { answer: await ask(place.id, detail.before), problem: "" });
    } catch (failure) {
      detail.problem = explain(failure);
    }
    changed();
    if (detail === state.detail) await markSeen(detail.answer?.thread ?? detail.answer?.posts ?? []);
  } while (underway.get(detail) === "again" && detail === state.detail);
  underway.delete(detail);
}

/** What the person has in front of them is read. If this fails, the next refresh tries again. @param {Message[]} shown */
async function markSeen(shown) {
  const unread = shown.filter(
    ({ to, state: now }) => to === addressOf(state.me) && ["accepted", "received"].includes(now),
  );
  if (unread.length && !document.hidden) await call("mark_read", { ids: unread.map(({ id }) => id) }).catch(() => {});
}

/** @param {number | null | undefined} earlier */
function paging(earlier) {
  /** @param {number} [before] */
  const turnTo = (before) => {
    state.detail = { ...state.detail, before };
    refresh();
  };
  return [
    state.detail.before !== undefined && button("Latest", () => turnTo(), { class: "plain" }),
    earlier ? button("Earlier", () => turnTo(earlier), { class: "plain" }) : null,
  ];
}

/** @param {string} id @param {{ messages: Line[] } | undefined} inbox @returns {Shown} */
function session(id, inbox) {
  const found = state.sessions.get(id);
  const successor = currentOf(id) !== id && [" ", sessionLink(currentOf(id)), " has taken over."];
  if (!found) return [nameOf(id), empty("This session has ended.", successor)];
  const claims = state.lists.claims
    .filter((claim) => idOf(claim.owner) === id)
    .map((claim) =>
      h(
        "li",
        { key: claim.key },
        h("span", {}, h("code", { class: "line" }, claim.key), faint(claim.note)),
        breakButton(claim),
      ),
    );
  const tasks = state.lists.tasks
    .filter((task) => isOpen(task) && idOf(task.owner ?? "") === id)
    .map((task) => h("li", { key: task.id }, link("message", task.id, task.subject), taskBadge(task)));
  const content = [
    facts({
      State: [badge(found.presence), found.seenAt && faint(" seen ", when(found.seenAt)), pingButton(id)],
      Rank: rankButtons(found),
      Name: found.displayName,
      Runs: `${found.harness ?? found.kind} on ${found.host}`,
      Folder: found.folder && h("code", {}, found.folder),
      Branch: found.branch && h("code", {}, found.branch),
      Evidence: found.evidence,
      "Wake cap": found.wakeCap !== undefined && `${found.wakeCap} an hour`,
      Address: h("code", {}, addressOf(id)),
    }),
    composer({ name: id, verb: "Send", label: "Your message", targets: [{ label: nameOf(id), to: addressOf(id) }] }),
    tasks.length > 0 && section("Open tasks", null, h("ul", { class: "items" }, tasks)),
    claims.length > 0 && section("Claims", null, h("ul", { class: "items" }, claims)),
    inbox && section("Inbox", faint(`${found.undelivered} undelivered`), digest(inbox.messages)),
  ];
  return [nameOf(id), content];
}

/** @param {string} name @param {Posts | undefined} page @returns {Shown} */
function room(name, page) {
  if (!page) return [name, null];
  const { members, posts } = page;
  const listed = state.lists.rooms.find(({ room }) => room === name);
  const joined = state.own.rooms.includes(name);
  const named = members.slice(0, NAMED_MEMBERS).map((member, place) => [place > 0 && ", ", sessionLink(member)]);
  const content = [
    facts({
      Topic: listed?.topic,
      Nostr: listed?.link?.warning,
      Members: members.length > 0 && [
        named,
        members.length > named.length && ` and ${members.length - named.length} more`,
      ],
      You: [joined ? "get every post" : "are not a member", membershipButton(name)],
    }),
    composer({
      name,
      verb: joined ? "Post" : "Join and post",
      label: "Your post",
      targets: [{ label: name, to: name }],
    }),
    section(
      "Posts",
      paging(page.earlier),
      posts.length
        ? h(
            "div",
            { class: "thread" },
            posts.map((post) => said(post)),
          )
        : empty("No posts yet."),
    ),
  ];
  return [name, content];
}

/** @param {string} name @returns {Shown} */
function queue(name) {
  const found = state.lists.queues.find(({ queue }) => queue === name) ?? {
    queue: name,
    members: [],
    free: 0,
    waiting: 0,
    running: 0,
  };
  const byName = new Map([...state.sessions.values()].map((session) => [nameOf(session.id), session]));
  const members = found.members.map((member) => {
    const session = byName.get(member);
    return h(
      "li",
      { key: member },
      h("span", {}, session ? sessionLink(session.id) : member),
      session && badge(session.presence),
    );
  });
  const join = empty("An agent joins with ", h("code", {}, `roger queue join ${name}`));
  const content = [
    composer({ name, verb: "Send job", label: "A new job", targets: [{ label: name, to: name }] }),
    section("Members", faint(staffing(found)), members.length ? h("ul", { class: "items" }, members) : join),
  ];
  return [name, content];
}

/** @param {string} label @param {EntityPage | undefined} page @returns {Shown} */
function entity(label, page) {
  if (!page) return [label, null];
  const mentions = page.mentions.map(({ kind, address, at, text, messageId }) => {
    const heading = h("header", {}, h("span", {}, h("span", { class: "tag" }, kind), sessionLink(address)), when(at));
    return h("article", { class: "post" }, heading, h("p", {}, messageId ? link("message", messageId, text) : text));
  });
  const known = facts({ Type: page.type, ID: h("code", {}, page.id) });
  return [
    page.label,
    [known, section("Mentions", paging(page.next), mentions.length ? mentions : empty("None is kept."))],
  ];
}

export function panel() {
  const { kind, id, view } = state.place;
  const shown = KINDS[kind]?.show(id, state.detail.answer);
  if (!shown) {
    const latest = section("Latest messages", null, digest(state.lists.messages));
    return (
      view !== "messages" && h("aside", { key: "latest", class: "latest", "aria-label": "Latest messages" }, latest)
    );
  }
  const close = h("a", { href: hrefOf(), class: "close", "aria-label": "Close", title: "Close (Esc)" }, "×");
  return h(
    "aside",
    { key: `${kind} ${id}`, id: "panel", tabindex: -1, "aria-labelledby": "panel-title" },
    h("header", {}, h("h2", { id: "panel-title" }, shown[0]), close),
    state.detail.problem && h("p", { key: "problem", class: "problem", role: "alert" }, state.detail.problem),
    shown[1],
  );
}
