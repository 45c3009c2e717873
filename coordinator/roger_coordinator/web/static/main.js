// Signs in, follows the coordinator's stream, and draws the page whenever anything has changed.

import { follow, Refusal, signIn } from "./api.js";
import { byId, draw } from "./dom.js";
import { applyTheme, frame, VIEWS } from "./frame.js";
import { keepingFocus, onKey } from "./keys.js";
import { KINDS, refresh } from "./panel.js";
import { closeDialog, explain } from "./prompts.js";
import { searchSoon } from "./search.js";
import { apply, changed, onChange, state } from "./state.js";

const TITLE = document.title;
const AGES_MS = 5000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 10_000;

const otherTabs = new BroadcastChannel(`roger-count ${location.pathname}`);

let stream = new AbortController();
let generation = 0;

/** @param {string} title */
function setTitle(title) {
  if (title === document.title) return;
  document.title = title;
  otherTabs.postMessage(title);
}

/** @param {Change} change */
function onStreamed(change) {
  apply(change);
  setTitle(state.own.total ? `(${state.own.total}) ${TITLE}` : TITLE);
  if (document.hidden) return;
  state.notice = "";
  changed();
  refresh();
}

function endSignIn() {
  if (state.me) Object.assign(state, { me: "", notice: state.notice || "Your sign-in has ended." });
  closeDialog();
  setTitle(TITLE);
}

/**
 * Follows the stream, in the place of any earlier call. Browsers allow a site only six connections, so of all hidden
 * tabs just one follows, and gives the others their titles.
 */
async function connect() {
  const mine = ++generation;
  const { hidden } = document;
  let pause = FIRST_RETRY_MS;
  stream.abort();
  while (mine === generation && (!hidden || navigator.locks)) {
    const control = new AbortController();
    stream = control;
    const run = () =>
      follow(control, hidden, (change) => {
        pause = FIRST_RETRY_MS;
        onStreamed(change);
      });
    const running = hidden ? navigator.locks.request(otherTabs.name, { signal: control.signal }, run) : run();
    const failure = await running.catch((failure) => failure);
    if (mine !== generation) return;
    const isRefused = failure instanceof Refusal && ["unauthorized", "forbidden"].includes(failure.code);
    if (isRefused) endSignIn();
    state.link = isRefused ? "signed-out" : "reconnecting";
    changed();
    if (isRefused) return;
    await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random() / 2)));
    pause = Math.min(pause * 2, LAST_RETRY_MS);
  }
}

function redraw() {
  searchSoon();
  keepingFocus(() => draw(byId("board"), frame()));
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The address is #VIEW, or #VIEW/KIND/ID, so Back and bookmarks work. */
function go() {
  const [view = "", kind = "", id = ""] = location.hash.slice(1).split("/");
  const before = state.place;
  const opener = document.querySelector("main .opener[aria-current]");
  state.place = {
    view: Object.hasOwn(VIEWS, view) ? view : "needs",
    kind: Object.hasOwn(KINDS, kind) ? kind : "",
    id: decoded(id),
  };
  // A filter stays with its view, but goes along to the messages, where it searches.
  if (state.place.view !== before.view)
    Object.assign(state, { filter: state.place.view === "messages" ? state.filter : "", earlier: null });
  state.detail = {};
  changed();
  if (state.me)
    refresh().then(() => document.querySelector(".said[aria-current]")?.scrollIntoView({ block: "nearest" }));
  const next = state.place.kind ? (document.querySelector("#panel input[list]") ?? byId("panel")) : opener;
  if (next instanceof HTMLElement) next.focus({ preventScroll: Boolean(state.place.kind) });
}

/** Returns whether the address held a link's code, which must not stay in the history. */
async function redeem() {
  const code = /^#code=(.*)/.exec(location.hash)?.[1];
  if (code === undefined) return false;
  history.replaceState(null, "", location.pathname);
  state.notice = await signIn(code).then(() => "", explain);
  return true;
}

applyTheme();
onChange(redraw);
await redeem();
go();
connect();
setInterval(() => document.hidden || changed(), AGES_MS);
otherTabs.onmessage = ({ data }) => Object.assign(document, { title: data });
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", connect);
addEventListener("hashchange", async () => {
  if (await redeem()) connect();
  go();
});
