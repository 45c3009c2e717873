// Names, counts and times, as people read them.

import { state } from "./state.js";

/** @type {[number, string][]} */
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} who An address, or a session's ID. */
export function idOf(who) {
  return who.slice(who.indexOf(":") + 1);
}

/** @param {string} who */
export function nameOf(who) {
  const id = idOf(who);
  const session = state.sessions.get(id);
  if (session?.alias) return `${session.alias}@${session.workspace}`;
  return id.length > 24 ? `…${id.slice(-8)}` : id;
}

/** @param {number} rank */
export function rankName(rank) {
  return rank === 1 ? "fleet" : String(rank);
}

/** @param {number} number @param {string} noun */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function span(seconds) {
  const unit = UNITS.find(([size]) => seconds >= size);
  return unit ? `${Math.floor(seconds / unit[0])} ${unit[1]}` : `${Math.round(Math.max(seconds, 0) * 1000)} ms`;
}

/** @param {string} time */
export function secondsSince(time) {
  return (Date.now() + state.skew - Date.parse(time)) / 1000;
}

/** @param {string} time */
export function relative(time) {
  const seconds = secondsSince(time);
  if (Math.abs(seconds) < 5) return "now";
  return seconds > 0 ? `${span(seconds)} ago` : `in ${span(-seconds)}`;
}

/** @param {string} time */
export function moment(time) {
  return MOMENT.format(new Date(time));
}

/** @param {Task} task */
export function isOverdue(task) {
  return Boolean(task.deadline && secondsSince(task.deadline) > 0);
}
