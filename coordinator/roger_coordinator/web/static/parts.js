// The small pieces that lists and panels are made of.

import { h } from "./dom.js";
import { hrefOf, state } from "./state.js";
import { idOf, moment, nameOf, relative } from "./words.js";

/** A state is always a word as well as a colour. @param {string} word */
export function badge(word) {
  return h("span", { class: "badge", "data-state": word }, word);
}

/** @param {string | undefined} time */
export function when(time) {
  return time && h("time", { datetime: time, title: moment(time) }, relative(time));
}

/** @param {string} kind @param {string} id @param {Content[]} content */
export function link(kind, id, ...content) {
  return h("a", { href: hrefOf(kind, id) }, content);
}

/** @param {string} who */
export function sessionLink(who) {
  return state.sessions.has(idOf(who)) ? link("session", idOf(who), nameOf(who)) : nameOf(who);
}

/** @param {string} label @param {() => unknown} onclick @param {Props} [props] */
export function button(label, onclick, props) {
  return h("button", { type: "button", key: label, onclick, ...props }, label);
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

/** @param {Line} line */
export function destination(line) {
  if (line.room) return `#${line.room}`;
  return line.recipients === 1 && line.recipient ? nameOf(line.recipient) : `${line.recipients} sessions`;
}

/** @param {Line} line */
export function subjectOf(line) {
  const kind = line.move ?? line.type;
  return [kind && h("span", { class: "tag" }, kind), line.subject || (!kind && faint("no subject"))];
}

/** Messages in a narrow column. @param {Line[]} lines */
export function digest(lines) {
  const items = lines.map((line) =>
    h(
      "a",
      { key: line.id, href: hrefOf("message", line.id), "aria-current": state.place.id === line.id && "true" },
      h("span", {}, subjectOf(line)),
      badge(line.state),
      faint(`${nameOf(line.sender)} → ${destination(line)}`),
      faint(when(line.sentAt)),
    ),
  );
  return items.length ? h("div", { class: "digest" }, items) : empty("No messages yet.");
}
