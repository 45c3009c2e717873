// The small pieces that lists and panels are made of.

import { h } from "./dom.js";
import { changed, hrefOf, state } from "./state.js";
import { currentOf, isOverdue, moment, nameOf, relative } from "./words.js";

/** What each move did, in the words of the buttons that make them. @type {Record<string, string>} */
const MOVES = { ack: "accepted", nack: "declined", fail: "failed", cancel: "cancelled" };

/** A state is always a word as well as a colour. `look` is the state whose colour it has. @param {string} word */
export function badge(word, look = word) {
  return h("span", { class: "badge", "data-state": look }, word);
}

/** On the board only a task is ever "accepted". A delivery in that state is "sent". @param {string} delivery */
export function deliveryBadge(delivery) {
  return badge(delivery === "accepted" ? "sent" : delivery);
}

/** A job that waits its turn needs nobody, unlike a session that waits. @param {Pick<Task, "state" | "deadline">} task */
export function taskBadge(task) {
  return isOverdue(task) ? badge("overdue") : badge(task.state, task.state === "waiting" ? "queued" : task.state);
}

/** @param {{ move?: string, type?: string }} message */
export function moveTag({ move, type }) {
  const word = move ? (MOVES[move] ?? move) : type;
  return word && h("span", { class: "tag", "data-move": move }, word);
}

/** @param {string | undefined} time */
export function when(time) {
  return time && h("time", { datetime: time, title: moment(time) }, relative(time));
}

/** @param {string} kind @param {string} id @param {Content[]} content */
export function link(kind, id, ...content) {
  return h("a", { href: hrefOf(kind, id) }, content);
}

/** A name, with its workspace set back. A narrow column breaks it there. @param {string} name */
export function named(name) {
  const at = name.indexOf("@");
  return at > 0 ? [name.slice(0, at), h("span", { class: "place" }, name.slice(at))] : name;
}

/** It leads to the session's successor, if it has one. @param {string} who */
export function sessionLink(who, name = nameOf(who)) {
  return state.sessions.has(currentOf(who)) ? link("session", currentOf(who), named(name)) : named(name);
}

/**
 * The second click of a double click does nothing: by then, another row's button may be under the pointer.
 * @param {string} label @param {() => unknown} act @param {Props} [props]
 */
export function button(label, act, props) {
  const onclick = (/** @type {MouseEvent} */ event) => void (event.detail > 1 || act());
  return h("button", { type: "button", key: label, onclick, ...props }, label);
}

/** Opens a task of the person's, with the cursor in its form. @param {string} id */
export function answerLink(id) {
  const href = hrefOf("message", id);
  const onclick = () => {
    state.writeAt = href;
    changed();
  };
  return h("a", { class: "primary", href, onclick }, "Answer");
}

/** One of a draft's several things, with a button that takes it out. @param {string} label @param {Content} note @param {() => void} remove */
export function chip(label, note, remove) {
  return h(
    "span",
    { key: label, class: "chip" },
    label,
    note,
    button("×", remove, { "aria-label": `Remove ${label}` }),
  );
}

/** @param {string} label @param {Props} props */
export function field(label, props) {
  const input = h("input", { autocapitalize: "off", autocomplete: "off", ...props });
  return h("label", { key: label, class: "field" }, label, input);
}

/** Suggestions for a field that names a recipient. @param {string} id @param {boolean} many Rooms and everyone, too. */
export function recipientList(id, many) {
  const sessions = [...state.sessions.values()].filter((s) => s.standing === "active" && s.id !== state.me);
  const [live = [], gone = []] = [true, false].map((is) =>
    sessions.filter((s) => s.live === is).map((s) => nameOf(s.id)),
  );
  const groups = many ? [...state.lists.rooms.map(({ room }) => room), "*@*"] : [];
  const options = [...state.lists.queues.map(({ queue }) => queue), ...live.sort(), ...groups, ...gone.sort()].map(
    (value) => h("option", { key: value, value }),
  );
  return h("datalist", { id }, options);
}

/** A cell's own heading, for a narrow column, where the table has none. @param {string} word @param {Content} cell */
export function labelled(word, cell) {
  return cell ? [h("span", { class: "label" }, `${word} `), cell] : null;
}

/** @param {Content[]} content */
export function faint(...content) {
  return h("span", { class: "faint" }, content);
}

/** @param {Content[]} content */
export function empty(...content) {
  return h("p", { class: "empty" }, content);
}

/** @param {string} title @param {Content} aside @param {Content[]} content */
export function section(title, aside, ...content) {
  return h("section", { key: title }, h("header", {}, h("h2", {}, title), aside), content);
}

/** `shape` names the columns' widths in lists.css. @param {string} shape @param {string[]} columns @param {Tag[]} rows */
export function table(shape, columns, rows) {
  const headings = columns.map((column) => h("span", { role: "columnheader" }, column));
  const props = { class: `table ${shape}`, role: "table", "aria-label": shape };
  return h("div", props, h("div", { class: "headings", role: "row" }, headings), rows);
}

/** A table, or why it has no rows. @param {string} shape @param {string[]} columns @param {Tag[]} rows @param {string} none */
export function listing(shape, columns, rows, none) {
  return rows.length ? table(shape, columns, rows) : empty(state.filter ? "Nothing here matches the filter." : none);
}

/** The whole row follows the link in its first cell. @param {string} key @param {[string, string]} opens @param {Content[]} cells */
export function row(key, [kind, id], ...cells) {
  const isOpen = state.place.kind === kind && state.place.id === id;
  const first = h("a", { class: "opener", href: hrefOf(kind, id), "aria-current": isOpen && "true" }, cells[0]);
  const drawn = [first, ...cells.slice(1)].map((cell) => h("span", { role: "cell" }, cell));
  return h("div", { key, class: isOpen ? "row open" : "row", role: "row" }, drawn);
}

/** Facts with no value are left out. @param {Record<string, Content>} pairs */
export function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value || value === 0);
  const items = known.map(([name, value]) => h("div", { key: name }, h("dt", {}, name), h("dd", {}, value)));
  return h("dl", { class: "facts" }, items);
}

/** Of a task that is in no inbox, its own state is the news. @param {Line} line */
export function lineBadge({ state: delivery, taskState, recipients }) {
  const isUnsent = taskState === "waiting" || (taskState && !recipients);
  return isUnsent ? taskBadge({ state: taskState }) : deliveryBadge(delivery);
}

/** @param {Line} line */
export function origin(line) {
  return line.senderName ?? nameOf(line.sender);
}

/** @param {Line} line */
export function destination(line) {
  if (line.room) return `#${line.room}`;
  if (line.taskState) return line.recipientName ?? line.queue ?? "nobody";
  return line.recipients === 1 && line.recipient
    ? (line.recipientName ?? nameOf(line.recipient))
    : `${line.recipients} sessions`;
}

/** @param {Line} line */
export function subjectOf(line) {
  const kind = moveTag(line);
  const isBare = line.subject === (line.move ?? line.type);
  return [kind, isBare ? null : line.subject || (!kind && faint("no subject"))];
}

/** Messages in a narrow column. @param {Line[]} lines */
export function digest(lines) {
  const items = lines.map((line) =>
    h(
      "a",
      { key: line.id, href: hrefOf("message", line.id), "aria-current": state.place.id === line.id && "true" },
      h("span", {}, subjectOf(line)),
      lineBadge(line),
      faint(`${origin(line)} → ${destination(line)}`),
      faint(when(line.sentAt)),
    ),
  );
  return items.length ? h("div", { class: "digest" }, items) : empty("No messages yet.");
}
