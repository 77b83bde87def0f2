// Small pieces that several views use.

import { waitForTyping } from "./jobs.js";
import { redraw, state, update } from "./state.js";
import { h, RenderCache } from "./view.js";

// The server's messages name an option in backticks, by its keyword.
const OPTIONS = {
  mm_per_pixel: "the scale",
  disk_picture: "a picture of the bare disk",
  specimen_picture: "a picture of the flat specimen",
  specimen: "the specimen's diameter",
  disk: "the disk's diameter",
  camera_distance: "the camera's distance",
  at: "the point",
  text: "words",
};

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const inWords = (_, name, value) => (OPTIONS[name] ?? `the ${name.replaceAll("_", " ")}`) + (value ? ` (${value})` : "");

/** The sentences of a message of the server's, in the page's own words. */
export const sentences = (text) => (text ? text.replace(/`([a-z_]+)(?:=([^`]*))?`/g, inWords).split(/(?<=\.) /).map(capitalised) : []);
export const sentence = (text) => sentences(text).join(" ");

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

/** A typed number, with a point or a comma as its decimal sign. NaN for anything else. */
export const typedNumber = (text) => (/^\s*\d*[.,]?\d+\.?\s*$/.test(text) ? Number(text.replace(",", ".")) : NaN);

export const blobUrls = new RenderCache();
export const urlOf = (source) => (source instanceof Blob ? blobUrls.get(source, () => URL.createObjectURL(source)) : source);

export const image = (source, alt) => (source ? h("img", { src: urlOf(source), alt }) : h("span.blank"));

/** With no action it is disabled, but keeps the focus. */
export const button = (label, action, properties = {}) =>
  h("button", { type: "button", onclick: action || null, ariaDisabled: action ? null : "true", ...properties }, label);

/** A phone shows only the start of its label. */
export const shortButton = (start, rest, action, properties = {}) => button([start, h("span.long", rest)], action, { ariaLabel: start + rest, ...properties });

export const toggle = (label, isOn, action, properties = {}) => button(label, action, { ariaPressed: String(isOn), ...properties });

export const panel = (content, ...caption) => h("figure", content, h("figcaption", ...caption));

export const pairs = (rows) => h("dl", rows.map(([term, value]) => h("div", h("dt", term), h("dd", value))));

export const note = (...texts) => texts.some(Boolean) && h("p.note", [...new Set(texts.flatMap(sentences))].join(" "));
export const alert = (text, ...more) => text && h("p.error", { role: "alert" }, h("span", sentence(text)), ...more);
export const working = () => h("p.working", state.blocked ? "Waiting for the server." : "Working\u2026");

export const submitting = (action) => (event) => {
  event.preventDefault();
  action(event.target.elements);
};

/** The properties that tie a field to `part[name]` in the state. */
export const bound = (part, name) => ({
  name,
  value: part[name] ?? "",
  oninput: ({ target }) => {
    if (target.tagName === "INPUT") waitForTyping();
    update(part, { [name]: target.value });
  },
});

export const field = (label, control) => h("label.field", h("span", label), control);

export const select = (properties, choices) =>
  h("select", properties, choices.map(([value, label]) => h("option", { key: value, value }, label)));

export const checkbox = (label, checked, change) =>
  h("label.check", h("input", { type: "checkbox", checked, onchange: ({ target }) => change(target.checked) }), label);

/** A label that opens the file chooser, or with `capture` a phone's camera. */
export function chooser(tag, properties, take, ...label) {
  const onchange = ({ target }) => {
    take([...target.files]);
    target.value = "";
  };
  return h(tag, h("input", { type: "file", accept: "image/*,.heic,.heif,.tif,.tiff", onchange, ...properties }), ...label);
}

/** A modal dialog that shows `content()` while `isOpen`. */
export function modal(name, isOpen, content, properties = {}) {
  const rendered = (element) => element.open !== isOpen && (isOpen ? element.showModal() : element.close());
  return h(`dialog.${name}`, { ariaLabel: capitalised(name), rendered, ...properties }, isOpen && content());
}

export const closeDialog = () => redraw({ dialog: null });

export const dialog = (name, content, properties = {}) =>
  modal(name, state.dialog === name, content, { onclose: () => state.dialog === name && closeDialog(), ...properties });

/** A region that scrolls by itself, and so must be reachable by the keyboard. */
export const scrolling = (label, ...children) => h("div.scrolling", { tabIndex: 0, role: "group", ariaLabel: label }, ...children);

export const grid = (head, rows) =>
  h("table",
    h("thead", h("tr", head.map((title) => h("th", { scope: "col" }, title)))),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))))),
  );
