// What the person has written and not sent. It outlasts a reload and a new sign-in, until they sign out.

import { changed, state } from "./state.js";

const STORED = `roger-draft ${location.pathname} `;

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** Sending the same draft again, after an answer was lost, makes no second message. */
function freshKey() {
  return `board-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
}

/** @param {string} name */
function placeOf(name) {
  return `${STORED}${state.me} ${name}`;
}

/** @param {string} name @returns {Draft} */
export function draftOf(name) {
  const place = placeOf(name);
  const draft = drafts.get(place) ?? {
    ...{
      to: "",
      body: "",
      priority: "",
      task: false,
      after: [],
      paths: "",
      claims: "",
      deadline: "",
      attachments: [],
      key: freshKey(),
    },
    ...JSON.parse(localStorage.getItem(place) ?? "{}"),
  };
  drafts.set(place, draft);
  return draft;
}

/** @param {string} name @param {Partial<Draft>} change */
export function editDraft(name, change) {
  const { busy, problem, ...kept } = Object.assign(draftOf(name), change, { key: freshKey() });
  try {
    if (kept.body || kept.attachments.length) localStorage.setItem(placeOf(name), JSON.stringify(kept));
    else localStorage.removeItem(placeOf(name));
  } catch {
    // The browser's storage is full. The draft lasts as long as the page.
  }
}

/** The handler by which a control edits one field. @param {string} name @param {keyof Draft} field */
export function editing(name, field) {
  return (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    editDraft(name, { [field]: target.type === "checkbox" ? target.checked : target.value });
    changed();
  };
}

/** @param {string} name */
export function dropDraft(name) {
  drafts.delete(placeOf(name));
  localStorage.removeItem(placeOf(name));
}

export function dropAllDrafts() {
  for (const place of Object.keys(localStorage)) if (place.startsWith(STORED)) localStorage.removeItem(place);
}
