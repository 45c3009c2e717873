// What a person can do with one press. The stream shows the result; these only say whether it was taken.

import { call } from "./api.js";
import { h } from "./dom.js";
import { button } from "./parts.js";
import { ask, explain, toast } from "./prompts.js";
import { state } from "./state.js";
import { nameOf, rankName } from "./words.js";

/** @param {string} done @param {Parameters<typeof call>} request */
async function attempt(done, ...request) {
  try {
    await call(...request);
    toast(done);
  } catch (failure) {
    toast(explain(failure), true);
  }
}

/** An alias may change hands while the page is open, and an address never does. @param {string} id */
export function addressOf(id) {
  return `${state.namespace}:${id}`;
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

/** @param {Claim} claim */
export function breakButton({ key, workspace, fence, ownerAlias }) {
  const release = () => {
    const held = state.lists.claims.find((claim) => claim.key === key && claim.workspace === workspace);
    if (held?.fence !== fence) return toast(`${ownerAlias} no longer holds it, so nothing was broken.`, true);
    return attempt(`Broke the claim of ${ownerAlias}.`, "release", { keys: [key], force: true, fence }, workspace);
  };
  const text = h("p", {}, `${ownerAlias} holds `, h("code", {}, key), ", and may still be at work. It will be told.");
  return button("Break", () => ask("Break this claim?", text, ["Break claim", release]));
}

/** @param {Guard} guard */
export function releaseButton(guard) {
  const who = guard.room ?? guard.sessions[0];
  const release = () => attempt(`Lifted the guards on ${who}.`, "guard_release", { who });
  const text = h("p", {}, `This lifts every guard that holds mail for ${who}, and that mail goes on.`);
  return button("Release", () => ask("Release held mail?", text, ["Release mail", release]));
}

/** @param {string} room */
export function leaveButton(room) {
  return button("Leave", () => attempt(`You have left ${room}.`, "room_leave", { room }));
}
