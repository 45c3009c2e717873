// One message in its thread: the task that it is about, what everybody said, and the form that answers.

import { composer } from "./composer.js";
import { h } from "./dom.js";
import { messageFiles } from "./files.js";
import { gitFacts } from "./git.js";
import { badge, empty, faint, link, moveTag, sessionLink, when } from "./parts.js";
import { state } from "./state.js";
import { taskCard } from "./tasks.js";
import { timeline } from "./timeline.js";
import { addressOf, COORDINATOR, currentOf, idOf, isNotice, isOpen, nameOf, shortId } from "./words.js";

/** @param {Message} message */
function attachedData(message) {
  if (message.data === undefined) return null;
  if (!isNotice(message)) return h("pre", { class: "body data", tabindex: 0 }, JSON.stringify(message.data, null, 2));
  const about = /** @type {{ ids?: string[] }} */ (message.data).ids ?? [];
  return about.length > 0 && h("p", { class: "links" }, about.slice(0, 20).map(messageLink));
}

/** @param {string} id */
function messageLink(id) {
  return link("message", id, h("code", {}, shortId(id)));
}

/** A task's move in a room, as one line that leads to the task. @param {Message} message @param {string} task */
function flowLine({ id, body, sentAt }, task) {
  return h("article", { key: id, class: "said" }, h("header", {}, link("message", task, body), faint(when(sentAt))));
}

/** A message as its author wrote it, under the name that they had then. @param {Message} message */
export function said(message, isOpened = false) {
  const { id, from, fromAddress, body, priority, reactions, flow, heldFrom } = message;
  if (flow) return flowLine(message, flow.task);
  const author = isNotice(message) ? "Roger-Wilco" : idOf(from) === state.me ? "You" : sessionLink(from, fromAddress);
  const heading = h(
    "header",
    {},
    h("b", { class: "author" }, author),
    !isNotice(message) && moveTag(message),
    message.task && message.thread && h("span", { class: "tag" }, "task"),
    priority === "now" && h("span", { class: "tag urgent" }, "now"),
    link("message", id, when(message.sentAt)),
  );
  const emoji = Object.entries(reactions ?? {}).map(([emoji, names]) =>
    h("span", { class: "tag", title: names.join(", ") }, `${emoji} ${names.length}`),
  );
  const props = { key: id, class: idOf(from) === state.me ? "said mine" : "said", "aria-current": isOpened && "true" };
  const text = body && h("pre", { class: "body", tabindex: body.length > 500 && 0 }, body);
  return h(
    "article",
    props,
    heading,
    text,
    heldFrom && h("p", {}, badge("held"), faint(` from ${heldFrom.join(", ")}`)),
    attachedData(message),
    messageFiles(message),
    message.git && gitFacts(message.git),
    emoji.length > 0 && h("p", {}, emoji),
  );
}

/** How to reach one side of a thread: by answering its message, or one's own message to it, or else afresh.
 * @param {string} party @param {Message[]} latestFirst @param {ThreadTask | undefined} task @returns {Target} */
function targetFor(party, latestFirst, task) {
  const isOwner = task && party === currentOf(task.owner ?? "");
  const role = isOwner
    ? `${isOpen(task) ? "has" : "had"} the task`
    : task && party === currentOf(task.sender)
      ? "asked for it"
      : "";
  const theirs = latestFirst.find((message) => currentOf(message.from) === party);
  const mine = latestFirst.find((m) => idOf(m.from) === state.me && !m.broadcastAddress && currentOf(m.to) === party);
  const re = theirs?.id ?? (isOwner && task.sender === state.me ? task.id : mine?.id);
  const afresh = { to: addressOf(party), subject: task && `About task ${shortId(task.id)}` };
  return { label: nameOf(party), role, ...(re ? { re } : afresh) };
}

/** @param {Message} opened @param {Message[]} thread @param {ThreadTask | undefined} task */
function answering(opened, thread, task) {
  const name = opened.thread ?? opened.id;
  const { room } = opened;
  if (room) {
    const verb = state.own.rooms.includes(room) ? "Reply" : "Join and reply";
    return composer({ name, verb, label: "Your reply", targets: [{ label: room, re: opened.id, room }] });
  }
  const latestFirst = [opened, ...thread.toReversed()].filter((message) => !isNotice(message));
  const sides = [
    opened.from,
    task?.owner,
    ...latestFirst.flatMap((m) => (m.broadcastAddress ? m.from : [m.from, m.to])),
  ];
  const sessions = sides.flatMap((who) => (who?.includes(":") ? currentOf(who) : [])); // and no queue
  const others = [...new Set(sessions)].filter((id) => id !== state.me && id !== COORDINATOR);
  const targets = others.filter((id) => state.sessions.has(id)).map((id) => targetFor(id, latestFirst, task));
  const [first] = others;
  const ended =
    first && !state.sessions.has(first) && (first === idOf(opened.from) ? opened.fromAddress : nameOf(first));
  return [
    ended && empty(`${ended} has ended, and no session has taken over from it.`),
    targets.length > 0 && composer({ name, verb: "Reply", label: "Your reply", targets }),
  ];
}

/** The form for a thread in which the person has a task. @param {Message} opened @param {NonNullable<Conversation["owed"]>} owed @param {Message[]} thread */
function answeringOwed(opened, owed, thread) {
  const role = owed.id === opened.id ? "" : `who asks: ${thread.find(({ id }) => id === owed.id)?.subject}`;
  const room = thread.find(({ id }) => id === owed.id)?.room;
  const targets = [{ label: nameOf(owed.sender), role, re: owed.id, room }];
  return composer({ name: opened.thread ?? opened.id, verb: "Answer", label: "Your answer", targets, owed });
}

/** @param {Conversation} answer @param {Content} paging @returns {[string, Content]} */
export function conversation({ status, thread, task: about, owed, committedAt }, paging) {
  const opened = thread.find(({ id }) => id === status.id);
  const task = about ?? undefined;
  const content = [
    task &&
      taskCard(
        task,
        thread.find(({ id }) => id === task.id),
      ),
    h(
      "section",
      { key: "thread", class: "thread", "aria-label": "Thread" },
      thread.map((message, place) => [said(message, thread.length > 1 && message === opened), place === 0 && paging]),
    ),
    opened && (owed ? answeringOwed(opened, owed, thread) : answering(opened, thread, task)),
    timeline(status, opened, committedAt),
  ];
  return [opened?.subject || "Message", content];
}
