// The first view: what needs the person, the tasks that they wait for, and the rest of their unread mail.

import * as actions from "./actions.js";
import { h } from "./dom.js";
import { answerLink, faint, labelled, listing, named, origin, row, section, subjectOf, table, when } from "./parts.js";
import { matches, state } from "./state.js";
import { taskSection } from "./tasks.js";
import { idOf, isOpen, nameOf } from "./words.js";

const AWAITED = 10;
const PAGE = 50; // as in traffic.py

/** For each kind: its word, and its colour. @type {Record<string, [string, string]>} */
const KINDS = {
  task: ["Task", "asks"],
  message: ["Message", "tells"],
  prompt: ["Prompt", "warns"],
  stall: ["Stalled", "warns"],
  deadline: ["Overdue", "warns"],
  held: ["Held", "warns"],
  owner_gone: ["Gone", "fails"],
  failed_job: ["Failed", "fails"],
  dead_letter: ["Lost", "fails"],
  refused: ["Refused", "fails"],
};

/** The other actions need words, so the panel has them. @type {Record<string, (need: Need, message: string) => Content>} */
const BUTTONS = {
  result: (_, message) => answerLink(message),
  nudge: (_, message) => actions.nudgeButton(message),
  reassign: (need, message) => actions.reassignButton(message, need.subject ?? ""),
  cancel: (need, message) => actions.cancelButton(message, need.subject ?? ""),
  retry: (_, message) => actions.retryButton(message),
  guard_release: (need) => need.guard && actions.releaseButton(need.guard),
  dismiss: (need, message) => (need.kind === "message" ? actions.readButton(message) : actions.dismissButton(need.id)),
};

/** @param {Need} need */
function needRow(need) {
  const { id, kind, who, address, what, since, messageId, subject, advice } = need;
  const [word, tone] = KINDS[kind] ?? [kind, "warns"];
  const sentence = [named(state.sessions.has(idOf(address)) || who !== address ? who : nameOf(address)), ` ${what}`];
  // Of mail, the words matter most. Of trouble, what has happened does.
  const [first, second] = ["task", "message"].includes(kind)
    ? [subject || "No subject", sentence]
    : [sentence, kind === "prompt" ? advice : subject];
  return row(
    id,
    messageId ? ["message", messageId] : ["session", idOf(address)],
    [
      h("span", { class: `kind ${tone}` }, kind === "task" && subject?.includes("?") ? "Question" : word),
      h("b", {}, first),
      h("span", { class: "faint" }, second, second && " · ", when(since)),
    ],
    h(
      "span",
      { class: "buttons" },
      need.actions.map((action) => BUTTONS[action]?.(need, messageId ?? "")),
    ),
  );
}

function allClear() {
  const text = "Questions, stuck agents and lost mail appear here, and are counted in this tab's title.";
  return h("div", { class: "empty clear" }, h("b", {}, "Nothing needs you"), h("p", {}, text));
}

/** @param {Line} line */
function unreadRow(line) {
  const from = [named(origin(line)), line.room && ` in #${line.room}`];
  return row(
    line.id,
    ["message", line.id],
    subjectOf(line),
    actions.readButton(line.id),
    labelled("from", from),
    when(line.sentAt),
  );
}

export function needs() {
  const { needs, total, unread } = state.own;
  const rows = needs.filter((need) => matches(need.messageId, need.subject, need.who, need.what)).map(needRow);
  const others = unread.filter((line) => matches(line.id, line.subject, origin(line), line.room));
  const awaited = state.lists.tasks.filter(
    (task) => isOpen(task) && idOf(task.from) === state.me && task.owner !== task.from,
  );
  const hasMail = unread.length > 0 || needs.some(({ kind }) => kind === "message");
  const aside = [
    total > needs.length && faint(`The first ${needs.length} of ${total}`),
    hasMail && actions.readAllButton(),
    needs.some(({ kind }) => kind !== "task" && kind !== "message") && actions.dismissAllButton(),
  ];
  return [
    section("Needs you", aside, total ? listing("needs", ["What", "Actions"], rows, "") : allClear()),
    taskSection(
      "You are waiting for",
      awaited.slice(0, AWAITED),
      awaited.length > AWAITED && h("a", { href: "#tasks" }, `All ${awaited.length}`),
    ),
    others.length > 0 &&
      section(
        "Also unread",
        unread.length === PAGE && faint(`The latest ${PAGE}`),
        table("unread", ["Subject", "Action", "From", "Sent"], others.map(unreadRow)),
      ),
  ];
}
