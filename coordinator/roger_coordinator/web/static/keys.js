// Shortcuts, and where the focus goes. All that a shortcut reaches is also a link or a button, which Tab reaches.

import { byId, h } from "./dom.js";
import { facts } from "./parts.js";
import { ask } from "./prompts.js";
import { changed, hrefOf, state } from "./state.js";

const HELP = {
  "1 – 8": "Go to a view",
  "j  k": "Next and previous row",
  Enter: "Open the row",
  "/": "Filter, or search the messages",
  c: "New message",
  r: "Write in the open panel",
  e: "Mark the row as read, or dismiss it",
  "Ctrl Enter": "Send",
  Esc: "Leave a field, close the panel, clear the filter",
  "?": "This list",
};

export function showKeys() {
  ask("Keys", h("div", { class: "help" }, facts(HELP)));
}

/** @param {string} selector */
function all(selector) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector))];
}

/** @param {number} by */
function step(by) {
  const rows = all("main .opener");
  const focused = rows.findIndex((row) => row.closest(".row")?.contains(document.activeElement));
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.hasAttribute("aria-current"));
  rows[Math.min(Math.max(from + by, 0), rows.length - 1)]?.focus();
}

function backOut() {
  if (state.place.kind) location.hash = hrefOf();
  else state.filter = "";
  changed();
}

/** @type {Record<string, () => unknown>} */
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  "/": () => byId("filter").focus(),
  c: () => byId("new").click(),
  r: () => all("#panel textarea")[0]?.focus(),
  e: () => all("main .row:focus-within [aria-keyshortcuts=e]")[0]?.click(),
  "?": showKeys,
  Escape: backOut,
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (!byId("filter") || all("dialog[open]").length) return;
  if (target instanceof HTMLElement && target.matches("input, textarea, select")) {
    if (key === "Escape") target.blur();
    else if (target.id === "filter" && (key === "Enter" || key === "ArrowDown"))
      (all("main .opener")[0] ?? byId("search"))?.focus();
    else return;
  } else if (/^[1-9]$/.test(key)) all("nav a")[Number(key) - 1]?.click();
  else if (key in KEYS) KEYS[key]?.();
  else return;
  event.preventDefault();
}

/** Redraws the page, and moves the focus to a form that was asked for, or off a row that has gone. @param {() => void} redraw */
export function keepingFocus(redraw) {
  const place = all("main .row").findIndex((row) => row.contains(document.activeElement));
  redraw();
  const [form] = state.writeAt === hrefOf(state.place.kind, state.place.id) ? all("#panel textarea") : [];
  if (form) {
    state.writeAt = "";
    form.focus();
  } else if (place >= 0 && document.activeElement === document.body) {
    const rows = all("main .opener");
    (rows[place] ?? rows.at(-1))?.focus({ preventScroll: true });
  }
}
