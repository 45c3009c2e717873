// How far each of a message's deliveries has come.

import { retryButton, withdrawButton } from "./actions.js";
import { h } from "./dom.js";
import { deliveryBadge, empty, facts, faint, link, named, section } from "./parts.js";
import { state } from "./state.js";
import { idOf, isOpen, moment, nameOf, span } from "./words.js";

// Of deliveries: a broadcast's thousand would bury the rest.
const UNFOLDED = 3;
const LISTED = 100;

/** @type {Record<string, string>} */
const EVIDENCE = {
  transcript: "Evidence: transcript. The exact envelope is in the session's transcript, synced to disk.",
  token: "Evidence: token. The session acknowledged it; no transcript was checked.",
};

/** @param {"done" | "next" | "failed"} how @param {string} name @param {Content} time @param {Content} text */
function step(how, name, time, text) {
  return h("li", { key: name, class: how }, h("b", {}, name), faint(time), h("p", {}, text));
}

/** @param {Session | undefined} session */
function whyUndelivered(session) {
  if (session?.kind === "person") return "Waits for its person to read it.";
  if (session && !session.live) return `Waits for the session, which is ${session.presence}.`;
  return session?.evidence === "token" ? "Waits for the session's acknowledgement." : "Not in the transcript yet.";
}

/** @param {Delivery} delivery @param {string | null} committedAt */
function steps({ to, state: now, seq, evidence, reason, settledAt, doorbell }, committedAt) {
  const session = state.sessions.get(idOf(to));
  const host = state.lists.hosts.find(({ name }) => name === session?.host);
  const committed = committedAt && moment(committedAt);
  const took = settledAt && committedAt && `+${span((Date.parse(settledAt) - Date.parse(committedAt)) / 1000)}`;
  const settled = h("time", { datetime: settledAt, title: settledAt && moment(settledAt) }, took);
  const place = seq ? `Stored as number ${seq} in its inbox.` : "Stored, and never given a number.";
  const sent = step("done", "Sent", committed, place);
  // A receipt moves a cursor, and its time is not kept.
  const received = step("done", "Received", null, "Its host has it on disk.");
  const rung = doorbell && ` The doorbell's last ring: ${doorbell.replaceAll("_", " ")}.`;
  const undelivered = step("next", "Delivered", null, now === "received" && [whyUndelivered(session), rung]);
  const proof = session?.kind === "person" ? "Its person has read it." : EVIDENCE[evidence ?? ""];
  switch (now) {
    case "held":
      return [step("failed", "Held", committed, reason ?? "A guard keeps it back."), step("next", "Sent", null, null)];
    case "accepted": {
      const why =
        host && !host.live ? `Waits for ${host.name}, which is unreachable.` : "Waits for its host's receipt.";
      return [sent, step("next", "Received", null, why), undelivered];
    }
    case "received":
      return [sent, received, undelivered];
    case "delivered":
      return [sent, received, step("done", "Delivered", settled, proof)];
    default:
      return [sent, now === "dead" && received, step("failed", now, settled, reason)];
  }
}

/** @param {Status} status @param {Message | undefined} message @param {string | null} committedAt */
export function timeline({ id, deliveries: all, state: overall, reason, why, task }, message, committedAt) {
  const laggardsFirst = all.toSorted((a, b) => +(a.state === "delivered") - +(b.state === "delivered"));
  const items = laggardsFirst
    .slice(0, LISTED)
    .map((delivery) =>
      h(
        "details",
        { key: delivery.to, class: "delivery", open: all.length <= UNFOLDED && idOf(delivery.to) !== state.me },
        h(
          "summary",
          {},
          h("span", {}, "To ", named(delivery.toName ?? nameOf(delivery.to))),
          deliveryBadge(delivery.state),
        ),
        h("ol", { class: "timeline" }, steps(delivery, committedAt)),
      ),
    );
  const tally = (/** @type {string[]} */ ...states) => all.filter((delivery) => states.includes(delivery.state)).length;
  const isMine = message && !task && idOf(message.from) === state.me;
  const aside = [
    all.length > 1 && faint(`${tally("delivered")} of ${all.length} delivered`),
    tally("dead") > 0 && (!task || isOpen(task)) && retryButton(id),
    isMine && tally("held", "accepted", "received") > 0 && withdrawButton(id),
  ];
  return section(
    "Delivery",
    aside,
    items.length
      ? items
      : empty(
          task
            ? why
              ? "It is in no inbox until its turn comes."
              : "It never reached an inbox."
            : [deliveryBadge(overall), " ", reason],
        ),
    all.length > LISTED && empty(`And ${all.length - LISTED} more, which roger status lists.`),
    facts({
      Room: message?.room && link("room", message.room, message.room),
      Broadcast: message?.broadcastAddress,
      Priority: message?.priority !== "normal" && message?.priority,
      ID: h("code", {}, id),
    }),
  );
}
