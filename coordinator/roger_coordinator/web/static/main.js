// Signs in, follows the coordinator's stream, and draws the page whenever anything has changed.

import { follow, Refusal, signIn } from "./api.js";
import { byId, draw } from "./dom.js";
import { applyTheme, frame, VIEWS } from "./frame.js";
import { onKey } from "./keys.js";
import { KINDS, refresh } from "./panel.js";
import { explain } from "./prompts.js";
import { apply, changed, onChange, state } from "./state.js";

const AGES_MS = 5000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 10_000;

let stream = new AbortController();
let generation = 0;

/** Takes the place of any earlier call. A tab that nobody sees holds no stream: browsers allow a site only six. */
async function connect() {
  const mine = ++generation;
  let pause = FIRST_RETRY_MS;
  stream.abort();
  while (mine === generation && !document.hidden) {
    stream = new AbortController();
    const failure = await follow(stream, (change) => {
      pause = FIRST_RETRY_MS;
      state.notice = "";
      apply(change);
      changed();
      refresh();
    }).catch((failure) => failure);
    if (mine !== generation) return;
    const isRefused = failure instanceof Refusal && ["unauthorized", "forbidden"].includes(failure.code);
    if (isRefused && state.me) Object.assign(state, { me: "", notice: state.notice || "Your sign-in has ended." });
    state.link = isRefused ? "signed-out" : "reconnecting";
    changed();
    if (isRefused) return;
    await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random() / 2)));
    pause = Math.min(pause * 2, LAST_RETRY_MS);
  }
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
    view: Object.hasOwn(VIEWS, view) ? view : "fleet",
    kind: Object.hasOwn(KINDS, kind) ? kind : "",
    id: decoded(id),
  };
  if (state.place.view !== before.view) Object.assign(state, { filter: "", earlier: null });
  state.detail = {};
  changed();
  if (state.me) refresh();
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
onChange(() => draw(byId("board"), frame()));
await redeem();
go();
connect();
setInterval(() => document.hidden || changed(), AGES_MS);
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", connect);
addEventListener("hashchange", async () => {
  if (await redeem()) connect();
  go();
});
