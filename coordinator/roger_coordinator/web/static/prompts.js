// Telling the person how something went, and asking before what cannot be undone.

import { byId, draw, h } from "./dom.js";
import { button } from "./parts.js";

/** @typedef {[label: string, run: (answers: Record<string, string>) => Promise<unknown>]} Action */

let fading = 0;

/** @param {string} text */
export function toast(text, failed = false) {
  const element = byId("toast");
  element.className = failed ? "failed" : "";
  draw(element, text);
  clearTimeout(fading);
  fading = setTimeout(() => draw(element), failed ? 10_000 : 4000);
}

function dialog() {
  return /** @type {HTMLDialogElement} */ (byId("dialog"));
}

/** Closes the dialog, and takes what it said off the page. */
export function closeDialog() {
  dialog().close();
  draw(dialog());
}

/**
 * Opens a dialog. Its action is given the named fields of `content`, and a refusal keeps it open, with the reason.
 * @param {string} title @param {Content} content @param {Action} [action]
 */
export function ask(title, content, action, tone = "danger") {
  let busy = false;
  /** @param {SubmitEvent & { currentTarget: HTMLFormElement }} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    const answers = Object.fromEntries([...new FormData(event.currentTarget)].map(([k, v]) => [k, String(v).trim()]));
    await action?.[1](answers).then(closeDialog, (failure) => (dialog().open ? show : toast)(explain(failure), true));
    busy = false;
  };
  const show = (problem = "") => {
    const buttons = [
      button(action ? "Back" : "Close", closeDialog),
      action && h("button", { type: "submit", class: tone }, action[0]),
    ];
    const parts = [
      h("h2", { id: "dialog-title" }, title),
      content,
      problem && h("p", { key: "problem", class: "problem", role: "alert" }, problem),
      h("div", { key: "buttons", class: "buttons" }, buttons),
    ];
    draw(dialog(), h("form", { onsubmit }, parts));
  };
  closeDialog();
  show();
  dialog().showModal();
}

/** @param {unknown} failure */
export function explain(failure) {
  return failure instanceof Error ? failure.message : String(failure);
}
