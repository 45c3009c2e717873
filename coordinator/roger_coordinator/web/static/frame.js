// The page as a whole: the bar, the tabs, the list and the panel.

import { signOut } from "./api.js";
import { h } from "./dom.js";
import { dropAllDrafts } from "./drafts.js";
import { fleet, isCurrent } from "./fleet.js";
import { showKeys } from "./keys.js";
import { claims, entities, messages, rooms, stuck } from "./lists.js";
import { needs } from "./needs.js";
import { panel } from "./panel.js";
import { badge, button, faint, link } from "./parts.js";
import { explain, toast } from "./prompts.js";
import { changed, hrefOf, state } from "./state.js";
import { tasks } from "./tasks.js";
import { nameOf } from "./words.js";

const THEME = "roger-theme";

/** @type {Record<string, { label: string, show: () => Content, tally?: () => number }>} */
export const VIEWS = {
  needs: { label: "Needs you", show: needs, tally: () => state.own.total },
  tasks: { label: "Tasks", show: tasks, tally: () => state.lists.unfinished },
  fleet: { label: "Fleet", show: fleet, tally: () => [...state.sessions.values()].filter(isCurrent).length },
  messages: { label: "Messages", show: messages },
  rooms: { label: "Rooms", show: rooms, tally: () => state.lists.rooms.length },
  claims: { label: "Claims", show: claims, tally: () => state.lists.claims.length },
  stuck: { label: "Stuck", show: stuck },
  entities: { label: "Entities", show: entities },
};

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
}

/** Switching back follows the system again. */
function switchTheme() {
  if (localStorage.getItem(THEME)) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  applyTheme();
}

function leave() {
  signOut().then(
    () => {
      dropAllDrafts();
      location.reload();
    },
    (failure) => toast(explain(failure), true),
  );
}

function brand() {
  return h("h1", {}, h("img", { src: "icon.svg", alt: "" }), h("span", {}, "Roger-Wilco"));
}

function bar() {
  return h(
    "header",
    { class: "bar" },
    brand(),
    h("span", { class: "namespace" }, state.namespace),
    h("span", { id: "link", role: "status" }, badge(state.link)),
    h("span", { class: "me" }, link("session", state.me, nameOf(state.me))),
    button("Keys", showKeys, { class: "plain keys" }),
    button("Theme", switchTheme, { class: "plain" }),
    button("Sign out", leave, { class: "plain" }),
  );
}

function tabs() {
  const items = Object.entries(VIEWS).map(([view, { label, tally }]) => {
    const number = tally?.() ?? 0;
    const props = { href: `#${view}`, "aria-current": view === state.place.view && "page" };
    return h("a", props, label, number > 0 && h("span", { class: view === "needs" ? "count" : "faint" }, number));
  });
  /** @param {{ target: HTMLInputElement }} event */
  const oninput = (event) => {
    state.filter = event.target.value;
    changed();
  };
  const label = state.place.view === "messages" ? "Search" : "Filter or search";
  const filter = { id: "filter", type: "search", placeholder: label, "aria-label": label, autocapitalize: "off" };
  return h(
    "section",
    { class: "tabs", "aria-label": "Tools" },
    h("nav", { "aria-label": "Views" }, items),
    h("input", { ...filter, value: state.filter, oninput }),
    h("a", { id: "new", class: "primary", href: hrefOf("new") }, "New message"),
  );
}

function gate() {
  const advice = [
    h("p", {}, "To sign in, run this on any host of the fleet, and open the link that it prints."),
    h("pre", { class: "body data" }, "roger board --web"),
    state.notice && h("p", { class: "problem", role: "alert" }, state.notice),
  ];
  const waiting = faint(state.link === "connecting" ? "Connecting…" : "The coordinator does not answer. Retrying…");
  return h("main", { key: "gate", class: "gate" }, brand(), state.link === "signed-out" ? advice : waiting);
}

export function frame() {
  if (state.link === "signed-out" || !state.me) return gate();
  const { view, kind } = state.place;
  const search = h("a", { id: "search", href: "#messages" }, `Search all messages for “${state.filter.trim()}”`);
  const offersSearch = view !== "messages" && state.filter.trim() && !state.filter.startsWith("host:");
  const list = h("main", { key: view }, offersSearch && search, VIEWS[view]?.show());
  return [
    bar(),
    h("p", { class: "unseen", role: "status" }, state.own.total > 0 && `Needs you: ${state.own.total}`),
    tabs(),
    h("div", { class: kind ? "columns opened" : "columns", "data-link": state.link }, list, panel()),
  ];
}
