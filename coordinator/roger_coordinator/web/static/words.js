// Names, counts and times, as people read them.

import { state } from "./state.js";

/** @type {[number, string][]} */
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];
export const COORDINATOR = "roger";
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} who An address, or a session's ID. */
export function idOf(who) {
  return who.slice(who.indexOf(":") + 1);
}

/** An alias may change hands while the page is open, and an address never does. @param {string} id */
export function addressOf(id) {
  return `${state.namespace}:${id}`;
}

/** The ID of the session that gets this one's mail: itself, or its successor. @param {string} who */
export function currentOf(who) {
  const id = idOf(who);
  return state.sessions.has(id) ? id : (state.former.get(id)?.successor ?? id);
}

/** @param {string} who */
export function nameOf(who) {
  const id = idOf(who);
  const session = state.sessions.get(id);
  if (session?.alias) return `${session.alias}@${session.workspace}`;
  if (id === COORDINATOR) return "Roger-Wilco";
  return state.former.get(id)?.name ?? (id.length > 24 ? `session ${shortId(id)}` : id);
}

/**
 * The workspace that a typed name is in, where its claims belong too. A bare name is in the only workspace that has it,
 * and otherwise in the person's own.
 * @param {string | undefined} name
 */
export function workspaceOf(name = "") {
  const [bare, workspace] = name.split("@");
  if (workspace) return bare && workspace !== "*" ? workspace : undefined;
  const sessions = [...state.sessions.values()].filter(({ id, alias }) => alias === name || addressOf(id) === name);
  const queues = state.lists.queues.map(({ queue }) => queue.split("@")).filter(([queue]) => queue === name);
  const places = [...sessions.map((session) => session.workspace), ...queues.map(([, place]) => place)];
  return places.length === 1 ? places[0] : undefined;
}

/** @param {string} id */
export function shortId(id) {
  return id.slice(-8);
}

/** @param {Message} message */
export function isNotice(message) {
  return idOf(message.from) === COORDINATOR;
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

/** Whether a task is with its owner. @param {Pick<Task, "state">} task */
export function isRunning(task) {
  return task.state === "open" || task.state === "accepted";
}

/** Whether a task has yet to end. @param {Pick<Task, "state">} task */
export function isOpen(task) {
  return isRunning(task) || task.state === "waiting";
}

/** @param {Pick<Task, "state" | "deadline">} task */
export function isOverdue(task) {
  return Boolean(isOpen(task) && task.deadline && secondsSince(task.deadline) > 0);
}

/** @param {number} size */
export function bytes(size) {
  const [unit, name] = size >= 2 ** 20 ? [2 ** 20, "MiB"] : size >= 1024 ? [1024, "KiB"] : [1, "B"];
  return `${(size / unit).toLocaleString("en", { maximumFractionDigits: 1 })} ${name}`;
}
