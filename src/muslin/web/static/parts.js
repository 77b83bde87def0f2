// Small pieces of the page. Text always enters it as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (label, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, label);

export const picture = (src, alt, className = "") => element("img", { src, alt, className });

export const panel = (content, ...caption) => element("figure", {}, content, element("figcaption", {}, ...caption));

export const pairs = (rows) =>
  element("dl", {}, ...rows.map(([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value))));

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const message = (className, text) => text && element("p", { className }, capitalised(text));

export function download(name, content) {
  const isBlob = content instanceof Blob;
  const href = isBlob ? URL.createObjectURL(content) : content;
  element("a", { href, download: name }).click();
  if (isBlob) setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const latest = new WeakMap();

/** Fill a place with what `make` gives, or with its error. An answer that a later one overtook is dropped. */
export async function show(place, make) {
  const turn = Symbol();
  latest.set(place, turn);
  place.ariaBusy = "true";
  const children = await make().catch((error) => [message("error", error.message)]);
  if (latest.get(place) !== turn) return;
  place.replaceChildren(...children.filter(Boolean));
  place.ariaBusy = "false";
}
