// Searches all retained mail for what is in the filter, as `roger search` does.

import { call } from "./api.js";
import { h } from "./dom.js";
import { button, empty, faint, labelled, named, row, section, table, when } from "./parts.js";
import { explain } from "./prompts.js";
import { changed, state } from "./state.js";
import { nameOf, workspaceOf } from "./words.js";

const TYPING_MS = 200;
const NARROWING = /(?:^|\s)(from|in|since):(\S+)/g;

/** @typedef {{ query: string, hits: Hit[], next?: number, busy?: boolean, problem?: string }} Search */

/** @type {Search} */
let current = { query: "", hits: [] };
let typing = 0;

/** Splits a query into its words, and `from:NAME`, `in:WORKSPACE` and `since:TIME`. @param {string} query */
function parse(query) {
  const given = Object.fromEntries([...query.matchAll(NARROWING)].map(([, name, value]) => [name, value]));
  return { words: query.replace(NARROWING, " ").trim(), from: given.from, workspace: given.in, since: given.since };
}

/** @param {Search} search @param {number} [after] */
async function load(search, after) {
  Object.assign(search, { busy: true, problem: "" });
  try {
    const request = parse(search.query);
    if (!request.words) throw new Error("Add a word to look for.");
    const { messages, next } = await call(
      "search",
      { ...request, after },
      request.workspace ?? workspaceOf(request.from),
    );
    Object.assign(search, { hits: after ? [...search.hits, ...messages] : messages, next });
  } catch (failure) {
    Object.assign(search, { hits: after ? search.hits : [], problem: explain(failure) });
  }
  search.busy = false;
  changed();
}

/** Starts a search once the typing rests. Until it answers, the last results stay. */
export function searchSoon() {
  const query = state.place.view === "messages" ? state.filter.trim() : "";
  if (query === current.query) return;
  clearTimeout(typing);
  current = { query, hits: query ? current.hits : [], busy: Boolean(query) };
  if (query) typing = setTimeout(load, TYPING_MS, current);
}

/** @param {string} text @param {string} words */
function marked(text, words) {
  const terms = (words.match(/[^\s"]+/g) ?? []).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!terms.length) return text;
  return text
    .split(new RegExp(`(${terms.join("|")})`, "iu"))
    .map((part, place) => (place % 2 ? h("mark", {}, part) : part));
}

/** @param {Hit} hit @param {string} words */
function hitRow({ id, subject, excerpt, fromAddress, to, sentAt }, words) {
  const isRepeat = excerpt.startsWith(subject.replace(/…$/, ""));
  const text = isRepeat
    ? marked(excerpt, words)
    : [marked(subject, words), h("span", { class: "line faint" }, marked(excerpt, words))];
  const reached = /^[#*+]/.test(to) ? to : nameOf(to);
  return row(id, ["message", id], text, when(sentAt), named(fromAddress), labelled("to", named(reached)));
}

/** @param {string} id */
export function isFound(id) {
  return current.hits.some((hit) => hit.id === id);
}

/** @param {Content} aside */
export function results(aside) {
  const { query, hits, next, busy, problem } = current;
  const rows = hits.map((hit) => hitRow(hit, parse(query).words));
  const none = busy ? "Searching…" : next ? "No match so far." : "No message has all of these words.";
  const more = () => busy || load(current, next);
  return section(
    "Search",
    [
      h(
        "span",
        { role: "status" },
        faint(!busy && rows.length > 0 && `${rows.length}${next ? "+" : ""} found, newest first`),
      ),
      aside,
    ],
    problem && h("p", { class: "problem", role: "alert" }, problem),
    rows.length ? table("hits", ["Message", "Sent", "From", "To"], rows) : !problem && empty(none),
    h(
      "footer",
      { key: "more" },
      faint("Narrow it with from:NAME, in:WORKSPACE or since:2h."),
      next ? button("Older matches", more) : null,
    ),
  );
}
