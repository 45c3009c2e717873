// Who is doing what, and what waits for what: the list of tasks, the queues, and one task's card.

import { cancelButton, nudgeButton, reassignButton } from "./actions.js";
import { h } from "./dom.js";
import {
  answerLink,
  badge,
  empty,
  facts,
  faint,
  labelled,
  link,
  named,
  row,
  section,
  sessionLink,
  table,
  taskBadge,
  when,
} from "./parts.js";
import { hrefOf, matches, state } from "./state.js";
import { count, currentOf, idOf, isOpen, isRunning, nameOf, shortId } from "./words.js";

/** Tells what a task waits for by subject, where the coordinator's sentence has a short ID. @param {string} why */
function withSubjects(why) {
  const sentence = why.replace(/^it /, "").replace(/for the task (?=[0-9a-f]{8}\b)/, "for ");
  return sentence.split(/\b([0-9a-f]{8})\b/).map((part, place) => {
    const task = place % 2 && state.lists.tasks.find(({ id }) => id.endsWith(part));
    return task ? h("q", {}, task.subject) : part;
  });
}

/** @param {string | undefined} who @param {string | undefined} name */
function party(who, name) {
  return who && (idOf(who) === state.me ? "you" : named(name ?? nameOf(who)));
}

/** An owner's state is worth a word only if it keeps the task from moving. @param {Task} task */
function trouble(task) {
  const presence = task.owner && isRunning(task) && state.sessions.get(idOf(task.owner))?.presence;
  return (
    presence &&
    !isMine(task) &&
    ["gone", "unreachable", "waiting"].includes(presence) && [
      " ",
      badge(presence, presence === "gone" ? "failed" : presence),
    ]
  );
}

/** @param {Task} task */
function isMine(task) {
  return idOf(task.owner ?? "") === state.me;
}

/** @param {ListedTask} task */
function taskRow(task) {
  const { id, subject, owner, ownerName, queue, why, progress, claims, lostAttempts, deadline } = task;
  const news = isRunning(task) ? progress : why && withSubjects(why);
  const notes = [
    news && h("span", { class: "line faint" }, news),
    isOpen(task) && claims && h("code", { class: "line faint" }, claims.join("  ")),
  ];
  const who = owner ? [party(owner, ownerName), trouble(task)] : queue && named(queue);
  const attempt = isOpen(task) && lostAttempts ? faint(` · attempt ${lostAttempts + 1}`) : null;
  const buttons =
    isMine(task) && isRunning(task)
      ? answerLink(id)
      : isOpen(task) && [reassignButton(id, subject), cancelButton(id, subject)];
  return row(
    id,
    ["message", id],
    [h("b", {}, subject), notes],
    taskBadge(task),
    [
      who,
      attempt,
      idOf(task.from) !== state.me && h("span", { class: "line faint" }, "for ", party(task.from, task.senderName)),
    ],
    deadline && isOpen(task) ? ["due ", when(deadline)] : labelled("sent", when(task.sentAt)),
    buttons && h("span", { class: "buttons" }, buttons),
  );
}

/** @param {string} title @param {ListedTask[]} listed @param {Content} [aside] */
export function taskSection(title, listed, aside) {
  const rows = listed
    .filter((t) => matches(t.id, t.subject, t.progress, t.state, t.ownerName, t.senderName, t.queue, t.claims))
    .map(taskRow);
  return rows.length > 0 && section(title, aside, table("tasks", ["Task", "State", "With", "Sent", "Actions"], rows));
}

/** @param {Queue} queue */
export function staffing({ members, free }) {
  return members.length
    ? `${count(members.length, "member")}, ${free} free`
    : h("span", { class: "warning" }, "no members");
}

/** @param {Queue} queue */
function queueCard(queue) {
  const { queue: name, running, waiting } = queue;
  const isOpened = state.place.kind === "queue" && state.place.id === name;
  return h(
    "a",
    { key: name, href: hrefOf("queue", name), "aria-current": isOpened && "true" },
    h("b", {}, named(name)),
    faint(`${running} under way · ${waiting} waiting`),
    faint(staffing(queue)),
  );
}

export function tasks() {
  const { tasks, queues, unfinished } = state.lists;
  const shown = queues.filter(({ queue, members }) => matches(queue, members));
  const listed = tasks.filter(isOpen).length;
  const cut = unfinished > listed && faint(`Only the first ${listed} of ${unfinished} unfinished tasks are listed`);
  const lists = [
    taskSection("Under way", tasks.filter(isRunning), cut),
    taskSection(
      "Waiting",
      tasks.filter((task) => task.state === "waiting"),
      cut,
    ),
    taskSection(
      "Ended",
      tasks.filter((task) => !isOpen(task)),
      faint("The latest"),
    ),
  ];
  const none = [
    "There are no tasks. ",
    link("new", "", "Send one"),
    " to an agent, or to a +queue for whoever is free.",
  ];
  return [
    shown.length > 0 && section("Queues", null, h("div", { class: "cards" }, shown.map(queueCard))),
    lists.some(Boolean) ? lists : empty(state.filter ? "No task matches the filter." : none),
  ];
}

/** @param {Neighbour[]} neighbours */
function taskLinks(neighbours) {
  const items = neighbours.map((task) =>
    h("span", { class: "line" }, link("message", task.id, task.subject), " ", taskBadge(task)),
  );
  return items.length > 0 && items;
}

/** @param {ThreadTask} task @param {Message | undefined} message */
export function taskCard(task, message) {
  const { id, owner, ownerName, sender, queue, progress, deadline, why } = task;
  const session = owner && isRunning(task) && state.sessions.get(currentOf(owner));
  const subject = message?.subject ?? "";
  const isOwed = isMine(task) && isRunning(task);
  const actions = isOpen(task) && [
    !isOwed && isRunning(task) && nudgeButton(id),
    reassignButton(id, subject),
    !isOwed && cancelButton(id, subject),
  ];
  const known = {
    Owner:
      owner &&
      !isOwed &&
      (isMine(task) ? "You" : [sessionLink(owner, ownerName), " ", session && badge(session.presence)]),
    For: !isOwed && (sender === state.me ? "You" : sessionLink(sender)),
    Queue: queue && link("queue", queue, named(queue)),
    Why: why && withSubjects(why),
    Progress: isRunning(task) && progress,
    Due: isOpen(task) && when(deadline),
    Claims: message?.task?.claims?.map((key) => h("code", { class: "line" }, key)),
    After: taskLinks(task.after),
    Unblocks: taskLinks(task.before),
  };
  return h(
    "section",
    { key: "task", class: "task", "aria-label": "Task" },
    h(
      "header",
      {},
      taskBadge(task),
      h("code", { class: "faint" }, shortId(id)),
      h("span", { class: "buttons" }, actions),
    ),
    Object.values(known).some(Boolean) && facts(known),
  );
}
