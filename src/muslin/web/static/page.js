// The whole page, drawn anew from the state after every change.

import { drapes } from "./drapes.js";
import { garments } from "./garments.js";
import { refreshStatus, resume, schedule } from "./jobs.js";
import { chosenLibrary, matches } from "./matches.js";
import { alert, blobUrls, button, modal, note, submitting, toggle } from "./parts.js";
import { addDemo, addDropped, adder, addFiles, list, thumbnail, undoBar } from "./pictures.js";
import { current, redraw, start, state, update } from "./state.js";
import { h, render } from "./view.js";

const TABS = { garments, fabrics: drapes };

const header = () =>
  h("header",
    h("h1", h("img", { src: "icon.svg", alt: "", width: 28, height: 28 }), "Muslin"),
    h("nav", { ariaLabel: "What the pictures show" },
      Object.entries(TABS).map(([kind, { label }]) => toggle(label, kind === state.kind, () => update(state, { kind }))),
    ),
    h("a", { href: "api.html" }, "API"),
  );

const welcome = ({ title, steps, demo }) =>
  h("section", { id: "welcome" },
    h("h2", title),
    h("ol", steps.map((step) => h("li", step))),
    button("Try the demo's picture", addDemo(demo), { className: "primary" }),
    h("p.hint", "The server keeps no picture. This browser keeps them until you remove them."),
  );

const troubles = () =>
  h("div.troubles",
    state.blocked === "offline" && alert("Muslin does not answer. Check that it is running.", button("Try again", resume)),
    alert(state.trouble, button("Dismiss", () => redraw({ trouble: null }))),
    undoBar(),
    state.actions > 0 && h("p.note.busy", { role: "status" }, "One moment\u2026"),
  );

function unlock() {
  const onsubmit = submitting(({ token }) => {
    sessionStorage.token = token.value.trim();
    resume();
  });
  const form = () =>
    h("form", { onsubmit },
      h("h2", "This server needs its token"),
      state.blocked === "wrong token" ? alert("That token is wrong. Check it, and enter it again.") : h("p", "Ask whoever started it."),
      h("div.bar",
        h("input", { name: "token", type: "password", autocomplete: "off", ariaLabel: "Token", pattern: "\\s*[!-~]+\\s*", required: true }),
        h("button.primary", "Continue"),
      ),
    );
  return modal("unlock", Boolean(state.blocked?.endsWith("token")), form, { onclose: () => redraw() });
}

function workspace() {
  state.kind ??= state.status.libraries[0]?.kind ?? "garments";
  const own = TABS[state.kind];
  // Calls are made in the order of asking: first what is in view, then both batches.
  const [result, found] = [current() && own.result(), matches(own.query)];
  for (const kind of new Set([state.kind, ...Object.keys(TABS)])) {
    for (const picture of state.tabs[kind].pictures) [thumbnail, TABS[kind].work].forEach((job) => job(picture));
  }
  return h("div.layout", { key: state.kind },
    h("aside", { ariaLabel: "Pictures and settings" }, adder(own.add), own.settings(chosenLibrary()), list(own.describe)),
    h("main",
      note(...Object.values(state.status.unavailable)),
      current() ? [own.batch(), result] : welcome(own),
      found,
    ),
  );
}

function draw() {
  const content = state.status && workspace();
  render(document.body, header(), content || h("main"), h("footer", troubles()), unlock());
  blobUrls.sweep(URL.revokeObjectURL);
  schedule();
  const target = state.focus && document.getElementById(state.focus);
  if (!target) return;
  state.focus = null;
  target.focus();
}

document.addEventListener("paste", (event) => addFiles(event.clipboardData.files));
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") addDropped(event.dataTransfer);
  });
}
// Whatever the user turns to comes before a focus that still waits for its element.
for (const name of ["pointerdown", "keydown"]) document.addEventListener(name, () => (state.focus = null));
window.addEventListener("focus", () => state.blocked || refreshStatus());
await start(draw);
await refreshStatus();
