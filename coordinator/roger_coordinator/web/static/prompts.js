// Telling the person how something went, and asking before what cannot be undone.

import { byId, draw, h } from "./dom.js";
import { button } from "./parts.js";

let fading = 0;

/** @param {string} text */
export function toast(text, failed = false) {
  const element = byId("toast");
  element.className = failed ? "failed" : "";
  draw(element, text);
  clearTimeout(fading);
  fading = setTimeout(() => draw(element), failed ? 10_000 : 4000);
}

/** @param {string} title @param {Content} content @param {[string, () => unknown]} [action] */
export function ask(title, content, action) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
  const proceed = () => {
    dialog.close();
    action?.[1]();
  };
  const buttons = [
    button(action ? "Cancel" : "Close", () => dialog.close()),
    action && button(action[0], proceed, { class: "danger" }),
  ];
  draw(dialog, h("h2", { id: "dialog-title" }, title), content, h("div", { class: "buttons" }, buttons));
  dialog.showModal();
}

/** @param {unknown} failure */
export function explain(failure) {
  return failure instanceof Error ? failure.message : String(failure);
}
