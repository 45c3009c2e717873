// One message: what it says, and how far each of its deliveries has come.

import { retryButton } from "./actions.js";
import { composer } from "./composer.js";
import { h } from "./dom.js";
import { badge, digest, empty, facts, faint, link, section, sessionLink, when } from "./parts.js";
import { state } from "./state.js";
import { idOf, moment, span } from "./words.js";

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
  const place = seq ? `Committed as number ${seq} in its inbox.` : "Committed, and never given a number.";
  const accepted = step("done", "Accepted", committed, place);
  // A receipt moves a cursor, and its time is not kept.
  const received = step("done", "Received", null, "Its host has it on disk.");
  const rung = doorbell && ` The doorbell's last ring: ${doorbell.replaceAll("_", " ")}.`;
  const undelivered = step("next", "Delivered", null, now === "received" && [whyUndelivered(session), rung]);
  switch (now) {
    case "held":
      return [
        step("failed", "Held", committed, reason ?? "A guard keeps it back."),
        step("next", "Accepted", null, null),
      ];
    case "accepted": {
      const why =
        host && !host.live ? `Waits for ${host.name}, which is unreachable.` : "Waits for its host's receipt.";
      return [accepted, step("next", "Received", null, why), undelivered];
    }
    case "received":
      return [accepted, received, undelivered];
    case "delivered":
      return [accepted, received, step("done", "Delivered", settled, EVIDENCE[evidence ?? ""])];
    default:
      return [accepted, now === "dead" && received, step("failed", now, settled, reason)];
  }
}

/** @param {Status} status @param {string | null} committedAt */
function deliveries({ deliveries: all, reason }, committedAt) {
  const laggardsFirst = all.toSorted((a, b) => +(a.state === "delivered") - +(b.state === "delivered"));
  const items = laggardsFirst
    .slice(0, LISTED)
    .map((delivery) =>
      h(
        "details",
        { key: delivery.to, class: "delivery", open: all.length <= UNFOLDED },
        h("summary", {}, h("span", {}, "To ", sessionLink(delivery.to)), badge(delivery.state)),
        h("ol", { class: "timeline" }, steps(delivery, committedAt)),
      ),
    );
  const delivered = all.filter((delivery) => delivery.state === "delivered").length;
  const tally = all.length > 1 && faint(`${delivered} of ${all.length} delivered`);
  const rest = all.length > LISTED && empty(`And ${all.length - LISTED} more, which roger status lists.`);
  return section("Timeline", tally, items.length ? items : empty(reason), rest);
}

/** @param {Timeline} timeline */
export function message({ status, message, committedAt, thread }) {
  const { task } = status;
  const isDead = status.deliveries.some((delivery) => delivery.state === "dead");
  return [
    message?.body && h("pre", { class: "body", tabindex: 0 }, message.body),
    message?.data !== undefined && h("pre", { class: "body data", tabindex: 0 }, JSON.stringify(message.data, null, 2)),
    facts({
      From: message && (state.sessions.has(idOf(message.from)) ? sessionLink(message.from) : message.fromAddress),
      Sent: when(message?.sentAt),
      Room: message?.room && link("room", message.room, message.room),
      Broadcast: message?.broadcastAddress,
      Type: message?.type,
      Priority: message?.priority !== "normal" && message?.priority,
      Task: task && badge(task.state),
      Owner: task && sessionLink(task.owner),
      Progress: task?.progress,
      Due: when(task?.deadline),
      State: isDead ? [badge("dead"), retryButton(status.id)] : !status.deliveries.length && badge(status.state),
      ID: h("code", {}, status.id),
    }),
    deliveries(status, committedAt),
    thread.length > 1 && section("Thread", null, digest(thread)),
    message && state.sessions.has(idOf(message.from)) && composer("Reply", "Your reply", { re: message.id }),
  ];
}
