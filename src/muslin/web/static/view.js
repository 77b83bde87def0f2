// Describe elements with `h`, and let `render` change only what differs, so that focus and scrolling stay.
// Text always enters the page as text nodes, never as markup.

/**
 * `tag` may carry classes, as in "p.note". `properties` are the element's own, and may be left out. Among
 * them, `key` tells siblings apart, `style` is an object, and `rendered(element)` runs after each render.
 */
export function h(tag, ...rest) {
  const [name, ...classes] = tag.split(".");
  const hasProperties = rest[0]?.constructor === Object && !rest[0].tag;
  const { key, ...properties } = hasProperties ? rest.shift() : {};
  if (classes.length) properties.className = classes.join(" ");
  return { tag: name, key, properties, children: rest };
}

// No browser lets `list` be set as a property, and only some `capture`.
const ATTRIBUTES = ["list", "capture"];

const drawn = new WeakMap();

export function render(root, ...children) {
  const [focused, hooks] = [document.activeElement, []];
  patchChildren(root, children, hooks);
  // Moving an element among its siblings takes its focus away.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  for (const hook of hooks) hook();
}

/** A child with no key is known by its place among the arguments, so one that is left out shifts no other. */
function keyed(children, path = "") {
  return children.flatMap((child, place) => {
    if (Array.isArray(child)) return keyed(child, `${path}${place}.`);
    if (!child && child !== 0) return [];
    return [[`${path}${child.key === undefined ? place : `#${child.key}`} ${child.tag}`, child]];
  });
}

function patchChildren(parent, children, hooks) {
  const wanted = new Map(keyed(children));
  const nodes = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.key, node]));
  for (const [key, node] of nodes) if (!wanted.has(key)) node.remove();
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = nodes.get(key) ?? (child.tag ? document.createElement(child.tag) : new Text());
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (child.tag) patchElement(node, child, hooks);
    else if (node.data !== String(child)) node.data = child;
    drawn.set(node, { key, properties: child.properties });
  }
}

function patchElement(element, { properties, children }, hooks) {
  const before = drawn.get(element)?.properties ?? {};
  patchChildren(element, children, hooks);
  for (const name of Object.keys({ ...before, ...properties })) {
    const value = properties[name];
    // The user changes these two, so the element knows better than the last render what they are.
    const current = name === "value" || name === "checked" ? element[name] : before[name];
    if (name === "rendered") hooks.push(() => value?.(element));
    else if (name === "style") Object.assign(element.style, value);
    else if (ATTRIBUTES.includes(name)) element.setAttribute(name, value);
    else if (value !== current) element[name] = value ?? (/^(on|aria|role)/.test(name) ? null : "");
  }
}

/** A map that holds only what the latest render asked for. */
export class RenderCache {
  #entries = new Map();
  #asked = new Set();

  get(key, make) {
    this.#asked.add(key);
    if (!this.#entries.has(key)) this.#entries.set(key, make());
    return this.#entries.get(key);
  }

  /** Drop the rest, and return the values that stay, in the order in which they were asked for. */
  sweep(release = () => {}) {
    for (const [key, value] of this.#entries) {
      if (this.#asked.has(key)) continue;
      this.#entries.delete(key);
      release(value);
    }
    const kept = [...this.#asked].map((key) => this.#entries.get(key));
    this.#asked.clear();
    return kept;
  }
}
