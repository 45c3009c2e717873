// All that the page knows. Whatever changes it calls `changed`, and the page is drawn again from it.

export const state = {
  /** @type {"connecting" | "live" | "reconnecting" | "signed-out"} */
  link: "connecting",
  notice: "",
  namespace: "",
  me: "",
  skew: 0, // ages go by the coordinator's clock
  /** @type {Map<string, Session>} */
  sessions: new Map(),
  /** Sessions that have ended, and that something on the page has mentioned. @type {Map<string, Former>} */
  former: new Map(),
  /** @type {Lists} */
  lists: {
    unfinished: 0,
    queues: [],
    hosts: [],
    cloned: [],
    claims: [],
    tasks: [],
    rooms: [],
    dead: [],
    guards: [],
    entities: [],
    messages: [],
  },
  /** What is this person's own. @type {Own} */
  own: { needs: [], total: 0, unread: [], rooms: [] },
  /** The list on show, and what is open beside it. */
  place: { view: "needs", kind: "", id: "" },
  /** What the coordinator says of the thing that is open. @type {{ answer?: any, problem?: string, before?: number }} */
  detail: {},
  /** An earlier page of messages, which stands still. @type {Line[] | null} */
  earlier: null,
  /** The address of a panel whose form gets the focus once it is there. */
  writeAt: "",
  filter: "",
  showAll: false,
};

/** @type {() => void} */
let redraw = () => {};

/** @param {() => void} listener */
export function onChange(listener) {
  redraw = listener;
}

export function changed() {
  redraw();
}

/** @param {Change} change */
export function apply(change) {
  Object.assign(state.own, change.own);
  remember(change.own.former);
  if (!change.now) return; // a hidden page is told nothing else
  if (change.me) Object.assign(state, { me: change.me, namespace: change.namespace, sessions: new Map() });
  for (const id of change.ended) {
    const { alias, workspace } = state.sessions.get(id) ?? {};
    if (alias && !state.former.has(id)) remember([{ id, name: `${alias}@${workspace}` }]);
    state.sessions.delete(id);
  }
  for (const session of change.sessions) state.sessions.set(session.id, session);
  Object.assign(state.lists, change.lists);
  state.skew = Date.parse(change.now) - Date.now();
  state.link = "live";
}

/** @param {Former[]} [sessions] */
export function remember(sessions = []) {
  for (const session of sessions) state.former.set(session.id, session);
}

/** @param {unknown[]} fields */
export function matches(...fields) {
  if (!state.filter) return true;
  const text = fields.join(" ").toLowerCase();
  const words = state.filter.toLowerCase().split(/\s+/);
  return words.every((word) => text.includes(word));
}

/** The link that opens something beside the present list. */
export function hrefOf(kind = "", id = "") {
  return kind ? `#${state.place.view}/${kind}/${encodeURIComponent(id)}` : `#${state.place.view}`;
}
