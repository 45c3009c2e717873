// Attachments: those of a draft, which are uploaded as soon as they are picked, and those of a message.

import { download, upload } from "./api.js";
import { h } from "./dom.js";
import { draftOf, editDraft } from "./drafts.js";
import { button, chip, faint } from "./parts.js";
import { explain, toast } from "./prompts.js";
import { changed } from "./state.js";
import { bytes } from "./words.js";

// As in the contract's limits.
const MOST_FILES = 16;
const MOST_BYTES = 64 * 2 ** 20;
const SAVING_MS = 60_000;

/** The uploads under way, with the name of the draft that each is for. @type {Map<File, { draft: string, control: AbortController, done: Promise<boolean> }>} */
const uploads = new Map();

/** @param {string} name */
function uploadsFor(name) {
  return [...uploads].filter(([, { draft }]) => draft === name);
}

/** @param {string} name @param {File} file */
function obstacle(name, file) {
  const names = [...draftOf(name).attachments, ...uploadsFor(name).map(([file]) => file)].map((other) => other.name);
  if (file.size > MOST_BYTES) return `It is over ${bytes(MOST_BYTES)}. Compress it, split it, or send a URL.`;
  if (names.includes(file.name)) return "A file of that name is attached already. Remove that, or rename this one.";
  return names.length >= MOST_FILES && `A message takes ${MOST_FILES} files. Pack them in an archive.`;
}

/** Returns whether the draft is as its writer meant it. @param {string} name @param {File} file @param {AbortSignal} signal */
async function add(name, file, signal) {
  const isReadable = await file
    .slice(0, 1)
    .arrayBuffer()
    .then(Boolean, () => false);
  try {
    if (!isReadable) throw new Error("It cannot be read. If it is a folder, pack it in an archive.");
    const { size, sha256 } = await upload(file, signal);
    editDraft(name, { attachments: [...draftOf(name).attachments, { name: file.name, size, sha256 }] });
    return true;
  } catch (failure) {
    if (!signal.aborted) draftOf(name).problem = `${file.name} is not attached. ${explain(failure)}`;
    return false;
  } finally {
    uploads.delete(file);
    changed();
  }
}

/** @param {string} name @param {FileList | null | undefined} files */
function attach(name, files) {
  draftOf(name).problem = "";
  for (const file of Array.from(files ?? [])) {
    const [why, control] = [obstacle(name, file), new AbortController()];
    if (why) draftOf(name).problem = `${file.name} is not attached. ${why}`;
    else uploads.set(file, { draft: name, control, done: add(name, file, control.signal) });
  }
  changed();
}

/** Waits for a draft's uploads, and returns whether all of them have arrived. @param {string} name */
export async function uploaded(name) {
  return (await Promise.all(uploadsFor(name).map(([, { done }]) => done))).every(Boolean);
}

/** The handlers by which a form takes files that are pasted or dropped on it. @param {string} name */
export function takingFiles(name) {
  /** @param {Event} event @param {DataTransfer | null} transfer */
  const take = (event, transfer) => {
    if (!transfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type !== "dragover") attach(name, transfer.files);
  };
  const onDrag = (/** @type {DragEvent} */ event) => take(event, event.dataTransfer);
  // What is copied from a document comes as text and as a picture of it. The text is what was meant.
  const onpaste = (/** @type {ClipboardEvent} */ event) =>
    void (event.clipboardData?.types.includes("text/plain") || take(event, event.clipboardData));
  return { ondragover: onDrag, ondrop: onDrag, onpaste };
}

/** @param {string} name */
export function attachButton(name) {
  const onchange = (/** @type {{ target: HTMLInputElement }} */ { target }) => {
    attach(name, target.files);
    target.value = "";
  };
  return [
    h("input", { key: "files", id: "files", type: "file", multiple: true, hidden: true, onchange }),
    button("Attach", () => document.getElementById("files")?.click(), { title: "Or paste or drop files here" }),
  ];
}

/** @param {string} name */
export function draftFiles(name) {
  const { attachments } = draftOf(name);
  /** @param {Attachment} file */
  const remove = (file) => {
    editDraft(name, { attachments: attachments.filter((other) => other !== file) });
    changed();
  };
  const chips = [
    ...attachments.map((file) => chip(file.name, faint(bytes(file.size)), () => remove(file))),
    ...uploadsFor(name).map(([file, { control }]) => chip(file.name, faint("uploading…"), () => control.abort())),
  ];
  return chips.length > 0 && h("div", { key: "attached", class: "chips" }, chips);
}

/** Saves a file. Its type is fixed, so a browser never takes it for a page. @param {string} id @param {string} name */
async function save(id, name) {
  toast(`Downloading ${name}…`);
  try {
    const href = URL.createObjectURL(new Blob([await download(id, name)], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
  } catch (failure) {
    toast(explain(failure), true);
  }
}

/** @param {Message} message */
export function messageFiles({ id, attachments = [] }) {
  const files = attachments.map(({ name, size, removed }) => {
    const props = { key: name, type: "button", class: "file", disabled: removed, onclick: () => save(id, name) };
    const verb = !removed && h("span", { class: "unseen" }, "Download ");
    return h("button", props, verb, name, " ", faint(removed ? "no longer kept" : bytes(size)));
  });
  return files.length > 0 && h("div", { class: "chips" }, files);
}
