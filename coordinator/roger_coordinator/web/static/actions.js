// What a person can do with one press. The stream shows the result; these only say whether it was taken.

import { call } from "./api.js";
import { h } from "./dom.js";
import { button, field, recipientList } from "./parts.js";
import { ask, explain, toast } from "./prompts.js";
import { state } from "./state.js";
import { addressOf, count, nameOf, rankName, workspaceOf } from "./words.js";

const REPEAT_MS = 2000; // in which the stream takes a button away, once it has done its work

let last = { request: "", until: 0 };

/** @param {string} done @param {Parameters<typeof call>} request */
async function perform(done, ...request) {
  await call(...request);
  toast(done);
}

/** Performs a request, unless it was made a moment ago. @param {string} done @param {Parameters<typeof call>} request */
async function attempt(done, ...request) {
  if (last.request === JSON.stringify(request) && Date.now() < last.until) return;
  const mine = { request: JSON.stringify(request), until: Number.POSITIVE_INFINITY };
  last = mine;
  try {
    await perform(done, ...request);
    mine.until = Date.now() + REPEAT_MS;
  } catch (failure) {
    mine.until = 0;
    toast(explain(failure), true);
  }
}

/** @param {string} id */
export function pingButton(id) {
  return button("Ping", () => attempt(`Pinged ${nameOf(id)}.`, "ping", { to: addressOf(id) }));
}

/** @param {Session} session */
export function rankButtons({ id, rank: present }) {
  const buttons = [1, 2, 3, 4, 5].map((rank) => {
    const set = () => attempt(`${nameOf(id)} has rank ${rankName(rank)}.`, "rank", { rank, who: addressOf(id) });
    return button(rankName(rank), set, { "aria-pressed": String(rank === present) });
  });
  return h("span", { class: "choice", role: "group", "aria-label": "Rank" }, buttons);
}

/** @param {string} id */
export function retryButton(id) {
  return button("Retry", () => attempt("It is back in its inbox.", "retry", { id }));
}

/** @param {string} id */
export function nudgeButton(id) {
  return button("Nudge", () => attempt("Rang again.", "nudge", { id }), { title: "Ring again, with no new message" });
}

/** @param {string} id */
export function readButton(id) {
  return button("Mark as read", () => attempt("Marked as read.", "mark_read", { ids: [id] }), {
    "aria-keyshortcuts": "e",
  });
}

/** @param {string} id */
export function dismissButton(id) {
  return button("Dismiss", () => attempt("Dismissed.", "dismiss", { ids: [id] }), { "aria-keyshortcuts": "e" });
}

export function dismissAllButton() {
  const dismiss = () => perform("Dismissed.", "dismiss", { all: true });
  const text = h("p", {}, "This empties the list, but for your open tasks. It mends nothing, and cannot be undone.");
  return button("Dismiss all", () => ask("Dismiss everything?", text, ["Dismiss everything", dismiss]), {
    class: "plain",
  });
}

export function readAllButton() {
  return button("Mark all as read", () => attempt("Marked as read. Open tasks stay.", "file_all", {}), {
    class: "plain",
  });
}

/** @param {string} id @param {string} subject */
export function cancelButton(id, subject) {
  const content = [
    h("p", { class: "quoted" }, subject),
    h("p", {}, "Whoever has it is told to stop. Tasks that come after it are cancelled too."),
    field("Reason (optional)", { name: "reason" }),
  ];
  /** @param {Record<string, string>} answers */
  const cancel = ({ reason }) => perform("The task is cancelled.", "cancel", { id, reason: reason || null });
  return button("Cancel", () => ask("Cancel this task?", content, ["Cancel task", cancel]));
}

/** @param {string} id @param {string} subject */
export function reassignButton(id, subject) {
  /** @param {Record<string, string>} answers */
  const reassign = ({ to, reason }) =>
    perform(`Reassigned to ${to}.`, "reassign", { id, to, reason: reason || null }, workspaceOf(to));
  const content = () => [
    h("p", { class: "quoted" }, subject),
    h("p", {}, "Whoever has it is told to stop. Its claims and its progress so far go with it."),
    field("New owner", { name: "to", required: true, list: "owners", placeholder: "alias@workspace or +queue" }),
    recipientList("owners", false),
    field("Reason (optional)", { name: "reason" }),
  ];
  return button("Reassign", () => ask("Reassign this task", content(), ["Reassign task", reassign], "primary"));
}

/** @param {string} id */
export function withdrawButton(id) {
  return button("Withdraw", () => attempt("Withdrawn from whoever did not have it yet.", "cancel", { id }));
}

/** The fence spares whoever has taken the claim since it was shown. @param {Claim} claim */
export function breakButton({ key, workspace, fence, ownerAlias }) {
  const release = () =>
    perform(`Broke the claim of ${ownerAlias}.`, "release", { keys: [key], force: true, fence }, workspace);
  const text = h("p", {}, `${ownerAlias} holds `, h("code", {}, key), ", and may still be at work. It will be told.");
  return button("Break", () => ask("Break this claim?", text, ["Break claim", release]));
}

/** @param {Guard} guard */
export function releaseButton({ guard, sessions: [who, other], room, held }) {
  const between = other ? `between ${who} and ${other}` : `for ${who}`;
  const release = () => perform(`Released the mail ${between}.`, "guard_release", { who, other, room, guard });
  const text = h("p", {}, `This lifts the guard on ${count(held, "message")} ${between}${room ? ` in ${room}` : ""}.`);
  return button("Release", () => ask("Release held mail?", text, ["Release mail", release], "primary"));
}

/** @param {string} room */
export function membershipButton(room) {
  return state.own.rooms.includes(room)
    ? button("Leave", () => attempt(`You have left ${room}.`, "room_leave", { room }))
    : button("Join", () => attempt(`You have joined ${room}.`, "room_join", { room }));
}

export function newRoomButton() {
  /** @param {Record<string, string>} answers */
  const join = async ({ room }) => {
    location.hash = `#rooms/room/${encodeURIComponent((await call("room_join", { room })).room)}`;
  };
  const name = field("Name", { name: "room", required: true, placeholder: "#release" });
  return button("New room", () => ask("Make a room, and join it", name, ["Join room", join], "primary"), {
    class: "plain",
  });
}
