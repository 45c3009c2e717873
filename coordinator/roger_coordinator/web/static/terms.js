// The part of the form that only a new task has: what it comes after, what it claims, and when it is due.

import { h } from "./dom.js";
import { draftOf, editDraft, editing } from "./drafts.js";
import { chip } from "./parts.js";
import { changed, state } from "./state.js";
import { isOpen, shortId } from "./words.js";

const DEADLINES = {
  "": "No deadline",
  900: "In 15 minutes",
  3600: "In an hour",
  14400: "In 4 hours",
  86400: "In a day",
};

/** @param {string} text */
function linesOf(text) {
  return text.split("\n").flatMap((line) => line.trim() || []);
}

/** A draft's terms, as `send` takes them. @param {Draft} draft */
export function termsOf({ after, paths, claims, deadline }) {
  const keys = [...linesOf(paths).map((glob) => `path:${glob.replace(/^path:/, "")}`), ...linesOf(claims)];
  return {
    task: true,
    after: after.length ? after : null,
    claims: keys.length ? keys : null,
    deadline: +deadline || null,
  };
}

/** @param {string} name */
function prerequisites(name) {
  const { after } = draftOf(name);
  /** @param {string[]} ids */
  const choose = (ids) => {
    editDraft(name, { after: ids });
    changed();
  };
  const chosen = after.map((id) => {
    const subject = state.lists.tasks.find((task) => task.id === id)?.subject ?? shortId(id);
    return chip(subject, null, () => choose(after.filter((other) => other !== id)));
  });
  // A job that comes after one that is done starts at once, and is told that one's result and commit.
  const others = state.lists.tasks.filter(
    (task) => (isOpen(task) || task.state === "done") && !after.includes(task.id),
  );
  const options = others.map(({ id, subject, state: now }) =>
    h("option", { key: id, value: id }, `${subject} (${now})`),
  );
  const onchange = (/** @type {{ target: HTMLSelectElement }} */ { target }) => choose([...after, target.value]);
  const first = h("option", { value: "", selected: true }, after.length ? "And another task…" : "No other task");
  return [
    h("label", { for: "after" }, "After"),
    h("div", { class: "chips" }, chosen, h("select", { id: "after", onchange }, first, options)),
  ];
}

/** @param {string} name */
export function termsFields(name) {
  const draft = draftOf(name);
  /** @param {"paths" | "claims"} field @param {string} label @param {string} placeholder */
  const list = (field, label, placeholder) => [
    h("label", { for: field }, label),
    h("textarea", {
      id: field,
      rows: 1,
      placeholder,
      autocapitalize: "off",
      spellcheck: "false",
      value: draft[field],
      oninput: editing(name, field),
    }),
  ];
  const deadlines = Object.entries(DEADLINES)
    .toSorted(([a], [b]) => +a - +b)
    .map(([value, words]) => h("option", { value, selected: value === draft.deadline }, words));
  return h(
    "div",
    { key: "terms", class: "terms" },
    list("paths", "Claim files", "src/parser/**, one a line"),
    list("claims", "Claim work", "staging-database, one a line"),
    prerequisites(name),
    h("label", { for: "deadline" }, "Due"),
    h("select", { id: "deadline", onchange: editing(name, "deadline") }, deadlines),
  );
}
