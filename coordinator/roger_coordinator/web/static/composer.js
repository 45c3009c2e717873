// The form that sends, replies, posts and answers a task. It always says who gets what is written.

import { call } from "./api.js";
import { h } from "./dom.js";
import { draftOf, dropDraft, editing } from "./drafts.js";
import { attachButton, draftFiles, takingFiles, uploaded } from "./files.js";
import { button, faint, recipientList } from "./parts.js";
import { explain, toast } from "./prompts.js";
import { changed, hrefOf, state } from "./state.js";
import { termsFields, termsOf } from "./terms.js";
import { workspaceOf } from "./words.js";

const PRIORITIES = { "": "Usual priority", now: "Now", normal: "Normal", quiet: "Quiet" };

/** @type {Record<string, string>} */
const SAID = {
  "": "Sent.",
  ack: "Accepted. It stays open until you answer.",
  result: "Answered, and closed.",
  nack: "Declined.",
  fail: "Marked as failed.",
};

/** @param {string} name @param {Target | undefined} target @param {string} move */
async function submit(name, target, move) {
  const draft = draftOf(name);
  if (draft.busy) return;
  Object.assign(draft, { busy: true, problem: "" });
  changed();
  try {
    if (!(await uploaded(name))) throw new Error(`Nothing was sent. ${draft.problem}`);
    const sent = await send(draft, target ?? { label: "", to: draft.to.trim() }, move);
    const remarks = [...(sent.cautions ?? []), ...(sent.refused ?? [])].map((remark) => remark.message);
    toast([SAID[move], ...remarks.slice(0, 3)].join(" "), remarks.length > 0);
    dropDraft(name);
    if (!target) location.hash = hrefOf("message", sent.id);
  } catch (failure) {
    draft.problem = explain(failure);
  }
  draft.busy = false;
  changed();
}

/** @param {Draft} draft @param {Target} target @param {string} move @returns {Promise<Sent>} */
async function send(draft, { to, re, room, subject }, move) {
  const attachments = draft.attachments.length ? draft.attachments : null;
  const content = { body: draft.body, subject, attachments, priority: draft.priority || null, key: draft.key + move };
  const place = room ?? to;
  if (!move && place?.startsWith("#") && !state.own.rooms.includes(place)) await call("room_join", { room: place });
  if (re) return call("reply", { re, move: move || null, ...content });
  return call("send", { to, ...content, ...((draft.task || isQueue(to)) && termsOf(draft)) }, workspaceOf(to));
}

/** @param {string | undefined} to */
function isQueue(to) {
  return Boolean(to?.trim().startsWith("+"));
}

/** @param {string} name @param {Target[]} targets @param {Target | undefined} chosen */
function addressee(name, targets, chosen) {
  const onchange = editing(name, "to");
  if (!chosen) {
    const hints = { placeholder: "alias@workspace, +queue, #room or *@*", list: "recipients", autocapitalize: "off" };
    const input = h("input", { ...hints, id: "to", required: true, value: draftOf(name).to, oninput: onchange });
    return h("div", { class: "to" }, h("label", { for: "to" }, "To"), input, recipientList("recipients", true));
  }
  if (targets.length === 1) return h("p", { class: "to" }, faint("To"), h("b", {}, chosen.label), faint(chosen.role));
  const options = targets.map(({ label, role }) =>
    h("option", { key: label, value: label, selected: label === chosen.label }, label, role && ` (${role})`),
  );
  return h("div", { class: "to" }, h("label", { for: "to" }, "To"), h("select", { id: "to", onchange }, options));
}

/** The other moves of a task's owner. None needs a body. @param {Task} task @param {(move: string) => void} make */
function moves(task, make) {
  return [
    task.state === "open" && button("Accept", () => make("ack"), { title: "Say that you will do it" }),
    button("Finish", () => make("result"), { title: "Say that it is done" }),
    button("Decline", () => make("nack"), { title: "Say that you will not try it" }),
    button("Fail", () => make("fail"), { title: "Say that you tried, and it did not work" }),
  ];
}

/**
 * `name` says which draft this is. With no targets, the person types one. `owed` is a task of theirs that it answers.
 * @param {{ name: string, verb: string, label: string, targets?: Target[], owed?: Task }} form
 */
export function composer({ name, verb, label, targets = [], owed }) {
  const draft = draftOf(name);
  const target = targets.find((target) => target.label === draft.to) ?? targets[0];
  /** @param {string} move */
  const make = (move) => submit(name, target, move);
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    make(owed ? "result" : "");
  };
  /** @param {KeyboardEvent & { currentTarget: HTMLFormElement }} event */
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
  };
  const isEmpty = !draft.body.trim() && !draft.attachments.length;
  const text = { "aria-label": label, placeholder: label, required: isEmpty, readonly: draft.busy };
  const priorities = Object.entries(PRIORITIES).map(([value, word]) =>
    h("option", { value, selected: value === draft.priority }, word),
  );
  const isJob = isQueue(target ? target.to : draft.to);
  const isTask = h("input", { type: "checkbox", checked: draft.task, onchange: editing(name, "task") });
  const options = [
    h("select", { "aria-label": "Priority", onchange: editing(name, "priority") }, priorities),
    !target?.re && !isJob && h("label", {}, isTask, "Task"),
  ];
  const keepOpen = { title: "Send this, and leave the task open", disabled: isEmpty };
  return h(
    "form",
    { key: name, class: "composer", onsubmit, onkeydown, ...takingFiles(name) },
    addressee(name, targets, target),
    h("textarea", { ...text, value: draft.body, oninput: editing(name, "body") }),
    !target?.re && (draft.task || isJob) && termsFields(name),
    draftFiles(name),
    draft.problem && h("p", { key: "problem", class: "problem", role: "alert" }, draft.problem),
    h(
      "div",
      { key: "buttons", class: "buttons" },
      h("span", { class: "options" }, attachButton(name), !owed && options),
      owed && button("Reply only", () => make(""), keepOpen),
      h("button", { type: "submit", class: "primary", "aria-disabled": draft.busy && "true" }, verb),
    ),
    owed &&
      h(
        "div",
        { key: "moves", class: "moves" },
        faint("Or, with or without words:"),
        h("span", { class: "options" }, moves(owed, make)),
      ),
  );
}
