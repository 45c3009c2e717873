// The form that sends, replies and posts. A draft outlasts updates, refusals and a look at something else.

import { call } from "./api.js";
import { h } from "./dom.js";
import { explain, toast } from "./prompts.js";
import { changed, hrefOf, state } from "./state.js";
import { nameOf } from "./words.js";

/** @typedef {{ to?: string, re?: string, join?: boolean }} Target With neither `to` nor `re`, the person chooses. */
/** @typedef {{ to: string, body: string, priority: string, task: boolean, key: string, busy?: boolean, problem?: string }} Draft */

const PRIORITIES = { "": "Usual priority", now: "Now", normal: "Normal", quiet: "Quiet" };

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** Sending the same draft again, after an answer was lost, makes no second message. */
function freshKey() {
  return `board-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
}

/** @param {string} name @param {Draft} draft @param {Target} target */
async function submit(name, draft, { to, re, join }) {
  if (draft.busy) return;
  Object.assign(draft, { busy: true, problem: "" });
  changed();
  try {
    const content = { body: draft.body, priority: draft.priority || null, task: draft.task || null, key: draft.key };
    if (join) await call("room_join", { room: to });
    /** @type {Sent} */
    const sent = await (re
      ? call("reply", { re, ...content })
      : call("send", { to: to ?? draft.to.trim(), ...content }));
    const remarks = [...(sent.cautions ?? []), ...(sent.refused ?? [])].map((remark) => remark.message);
    toast([`Sent, and ${sent.state}.`, ...remarks.slice(0, 3)].join(" "), remarks.length > 0);
    drafts.delete(name);
    if (!to && !re) location.hash = hrefOf("message", sent.id);
  } catch (failure) {
    draft.problem = explain(failure);
  }
  draft.busy = false;
  changed();
}

function recipients() {
  const sessions = [...state.sessions.values()].filter((session) => session.standing === "active");
  const names = [...state.lists.rooms.map(({ room }) => room), ...sessions.map(({ id }) => nameOf(id)).sort(), "*@*"];
  const options = names.map((value) => h("option", { key: value, value }));
  return h("datalist", { id: "recipients" }, options);
}

/** @param {string} verb @param {string} label @param {Target} target */
export function composer(verb, label, target) {
  const name = target.to ?? target.re ?? "";
  const draft = drafts.get(name) ?? { to: "", body: "", priority: "", task: false, key: freshKey() };
  drafts.set(name, draft);

  /** @param {"to" | "body" | "priority" | "task"} field */
  const edit = (field) => (/** @type {{ target: HTMLInputElement }} */ event) => {
    Object.assign(draft, { [field]: field === "task" ? event.target.checked : event.target.value, key: freshKey() });
    changed();
  };
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    submit(name, draft, target);
  };
  /** @param {KeyboardEvent & { currentTarget: HTMLFormElement }} event */
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
  };
  const text = { required: true, readonly: draft.busy };
  const to = {
    "aria-label": "To",
    placeholder: "alias@workspace, #room or *@*",
    list: "recipients",
    autocapitalize: "off",
  };
  const options = Object.entries(PRIORITIES).map(([value, word]) =>
    h("option", { value, selected: value === draft.priority }, word),
  );
  const task = h("input", { type: "checkbox", checked: draft.task, onchange: edit("task") });
  return h(
    "form",
    { key: name, class: "composer", onsubmit, onkeydown },
    !name && [h("input", { ...text, ...to, value: draft.to, oninput: edit("to") }), recipients()],
    h("textarea", { ...text, "aria-label": label, placeholder: label, value: draft.body, oninput: edit("body") }),
    draft.problem && h("p", { class: "problem", role: "alert" }, draft.problem),
    h(
      "div",
      { class: "buttons" },
      h("select", { "aria-label": "Priority", onchange: edit("priority") }, options),
      !target.re && h("label", {}, task, "Task"),
      h("button", { type: "submit", class: "primary", "aria-disabled": draft.busy && "true" }, verb),
    ),
  );
}
