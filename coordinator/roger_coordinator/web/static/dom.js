// Describes elements, and changes the page only where a description has changed, so that an update disturbs no
// focus, selection or half-written message. A string only ever becomes a text node.

// Control characters, and marks that reverse text: either could make one name pass for another.
const UNSEEN = /[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069]/gu;

// Once a person has touched a control, its attributes no longer say what it shows.
const TYPED = new Set(["value", "checked", "selected"]);

/** @type {WeakMap<Element, Child[]>} */
const drawn = new WeakMap();

/** Among siblings, `key` says which element is which. @param {string} name @param {Props} props @param {Content[]} content @returns {Tag} */
export function h(name, props, ...content) {
  return { name, props, children: flatten(content, []) };
}

/** @param {Content[]} content @param {Child[]} into */
function flatten(content, into) {
  for (const item of content) {
    if (Array.isArray(item)) flatten(item, into);
    else if (typeof item === "number") into.push(String(item));
    else if (item) into.push(item);
  }
  return into;
}

/** @param {Element} parent @param {Content[]} content */
export function draw(parent, ...content) {
  const children = flatten(content, []);
  reconcile(parent, drawn.get(parent) ?? [], children);
  drawn.set(parent, children);
}

/** @param {string} text */
function visible(text) {
  return text.replace(UNSEEN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Without a key, a child is the nth of its kind. @param {Child[]} children */
function identities(children) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return children.map((child) => {
    const kind = typeof child === "string" ? "" : `${child.name} ${child.props.key ?? ""}`;
    const nth = counts.get(kind) ?? 0;
    counts.set(kind, nth + 1);
    return `${kind} ${nth}`;
  });
}

/** @param {Element} parent @param {Child[]} before @param {Child[]} after */
function reconcile(parent, before, after) {
  const nodes = [...parent.childNodes];
  const places = new Map(identities(before).map((identity, place) => [identity, place]));
  const wanted = identities(after).map((identity, place) => {
    const was = places.get(identity) ?? -1;
    return update(nodes[was], before[was], after[place] ?? "");
  });
  const kept = new Set(wanted);
  for (const node of nodes) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else move(parent, node, next);
  }
}

/** Moving an element takes the focus from it. @param {Element} parent @param {Node} node @param {Node | null} next */
function move(parent, node, next) {
  const focused = node.isConnected && node.contains(document.activeElement) && document.activeElement;
  parent.insertBefore(node, next);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

/** @param {ChildNode | undefined} node @param {Child | undefined} before @param {Child} after @returns {ChildNode} */
function update(node, before, after) {
  if (node && before === after) return node;
  if (typeof after === "string") {
    if (!node) return document.createTextNode(visible(after));
    node.nodeValue = visible(after);
    return node;
  }
  const element = node instanceof Element ? node : document.createElement(after.name);
  const old = typeof before === "object" ? before : { props: /** @type {Props} */ ({}), children: [] };
  reconcile(element, old.children, after.children);
  for (const name in old.props) if (!(name in after.props)) assign(element, name, undefined);
  for (const name in after.props) {
    const shown = TYPED.has(name) && node ? Reflect.get(element, name) : old.props[name];
    if (after.props[name] !== shown) assign(element, name, after.props[name]);
  }
  return element;
}

/** @param {Element} element @param {string} name @param {unknown} value */
function assign(element, name, value) {
  if (name === "key") return;
  if (name.startsWith("on") || TYPED.has(name)) Object.assign(element, { [name]: value ?? "" });
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
