// The user's pictures: add, list, choose, remove and bring back.

import { call } from "./client.js";
import { ask, isDone, refreshStatus, reporting } from "./jobs.js";
import { button, chooser, counted, image, sentence } from "./parts.js";
import { current, redraw, state, tab, update } from "./state.js";
import { h } from "./view.js";

const THUMBNAIL_PX = 128;
const DOUBLE_CLICK_MS = 500;
const PICTURE_NAME = /\.(jpe?g|jfif|png|webp|avif|gif|tiff?|bmp|hei[cf])$/i;

export const newPicture = (file, more = {}) => ({ id: crypto.getRandomValues(new Uint32Array(2)).join("-"), file, name: file.name, ...more });

export function add(pictures) {
  if (!pictures.length || !state.status) return;
  update(tab(), { pictures: [...tab().pictures, ...pictures], current: pictures[0].id, like: null });
  refreshStatus();
}

export const addFiles = (files) => add([...files].map((file) => newPicture(file)));

/** A folder's files, each under its path. Hidden ones, tables and the like are passed over. */
function addFolder(found) {
  const pictures = found.filter(({ name }) => !/(^|\/)\./.test(name) && PICTURE_NAME.test(name));
  if (!pictures.length) return redraw({ trouble: "this folder holds no pictures. Choose another." });
  add(pictures.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })));
}

export async function addDropped({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return addFiles(files);
  addFolder((await Promise.all(entries.map(picturesUnder))).flat());
}

async function picturesUnder(entry) {
  if (entry.isFile) return [newPicture(await new Promise((...settle) => entry.file(...settle)), { name: entry.fullPath.slice(1) })];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    found.push(...(await Promise.all(some.map(picturesUnder))).flat());
  }
  return found;
}

export const addDemo = (more) =>
  reporting(async () => {
    const blob = await call("demo", { options: { kind: state.kind } });
    const picture = newPicture(new File([blob], "demo.png", { type: blob.type }), more);
    state.focus = `pick-${picture.id}`;
    add([picture]);
  });

export const choose = (picture) => update(tab(), { current: picture.id, like: null });

function remove(pictures) {
  const own = tab();
  const places = pictures.map((picture) => own.pictures.indexOf(picture));
  const rest = own.pictures.filter((picture) => !pictures.includes(picture));
  const next = pictures.includes(current()) ? rest[Math.min(places[0], rest.length - 1)] : current();
  Object.assign(state, { removed: [...state.removed, { kind: state.kind, pictures, places, time: performance.now() }], focus: "undo" });
  update(own, { pictures: rest, current: next?.id });
}

function undo() {
  const { kind, pictures, places } = state.removed.pop();
  pictures.forEach((picture, number) => state.tabs[kind].pictures.splice(places[number], 0, picture));
  Object.assign(state, { kind, focus: `pick-${pictures[0].id}` });
  choose(pictures[0]);
}

export function undoBar() {
  const { pictures } = state.removed.at(-1) ?? {};
  return pictures && h("div.undo", { role: "status" },
    h("span", `Removed ${pictures.length === 1 ? pictures[0].name : counted(pictures.length, "picture")}.`),
    button("Undo", undo, { id: "undo" }),
    button("\u00d7", () => redraw({ removed: [] }), { ariaLabel: "Dismiss" }),
  );
}

export const preview = (picture, side) => ask("preview", { files: { picture: picture.file }, options: { side } });
export const thumbnail = (picture) => preview(picture, THUMBNAIL_PX);

const addChosenFolder = (files) => addFolder(files.map((file) => newPicture(file, { name: file.webkitRelativePath })));

export const adder = (title) =>
  h("div.adder",
    chooser("label.drop", { id: "files", multiple: true }, addFiles, h("strong", title), h("span", "Drop, paste or ", h("u", "choose"))),
    chooser("label.button.camera", { id: "camera", accept: "image/*", capture: "environment" }, addFiles, "Take a photo"),
    chooser("label.button.folder", { id: "folder", webkitdirectory: true }, addChosenFolder, "Folder"),
  );

/** `describe(picture)` gives a row's `text`, and perhaps an `error` or a `mark` to style it by. */
export function list(describe) {
  const { pictures } = tab();
  return pictures.length > 0 && h("div.pictures",
    h("div.bar", h("h2", counted(pictures.length, "picture")), button("Remove all", () => remove(pictures), { className: "quiet end" })),
    h("ul", { id: "strip", ariaLabel: "Your pictures" }, pictures.map((picture) => row(picture, describe(picture)))),
  );
}

/** The second click of a double click lands on the row that has moved up, where Firefox may count it as a first. */
const isRepeat = ({ detail, timeStamp }) => detail > 1 || (detail === 1 && timeStamp - state.removed.at(-1)?.time < DOUBLE_CLICK_MS);

let scrolledTo;

function row(picture, { text, error, mark = "" }) {
  const isCurrent = picture === current();
  // The chosen picture's reason stands beside it at full length.
  const said = error ? (isCurrent ? "Failed" : sentence(error)) : text;
  const rendered = (element) => {
    if (!isCurrent || scrolledTo === element) return;
    scrolledTo = element;
    element.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  return h("li", { key: picture.id, className: error ? "failed" : mark, rendered },
    button([image(thumbnail(picture).value, ""), h("span", h("strong", picture.name.split("/").pop()), h("small", said))], () => choose(picture), {
      id: `pick-${picture.id}`, className: "pick", title: picture.name, ariaCurrent: String(isCurrent),
    }),
    button("\u00d7", (click) => isRepeat(click) || remove([picture]), { className: "quiet remove", ariaLabel: `Remove ${picture.name}` }),
  );
}

/** How far the batch has come. `outcomes` are the pictures' jobs, which are empty while a form is at fault. */
export function progress(outcomes, ...counts) {
  const done = outcomes.filter(isDone).length;
  const failed = outcomes.filter(({ error }) => error).length;
  const said = [`${done - failed} of ${outcomes.length} done`, failed && `${failed} failed`, ...counts];
  return h("div.progress",
    h("span", { role: "status" }, said.filter(Boolean).join(", ")),
    outcomes.some((job) => job.run && !isDone(job)) && h("progress", { value: done / outcomes.length, ariaLabel: "Pictures worked on" }),
  );
}
