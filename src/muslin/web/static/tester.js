// The tester's form. Only the user changes it: a library's tester is offered, never applied.

import { call } from "./client.js";
import { ask, reporting } from "./jobs.js";
import { alert, bound, button, chooser, field, typedNumber } from "./parts.js";
import { newPicture } from "./pictures.js";
import { download } from "./saving.js";
import { state, update } from "./state.js";
import { h } from "./view.js";

const FIELDS = [
  { name: "specimen", label: "Specimen, mm", fault: "Enter the specimen's diameter in millimetres, such as 300." },
  { name: "disk", label: "Disk, mm", fault: "Enter the disk's diameter in millimetres, such as 180." },
  { name: "mm_per_pixel", label: "Scale, mm/pixel", empty: "unknown", fault: "Enter the scale as a number above 0, or leave it empty." },
  { name: "camera_distance", label: "Camera, mm", empty: "unknown", fault: "Enter the camera's distance from the disk in millimetres, or leave it empty." },
];

const REFERENCES = { disk_picture: "Bare disk", specimen_picture: "Flat specimen" };

const isReplaced = (name) => name === "mm_per_pixel" && Boolean(state.reference);

/** The `request` that sends the tester and the `tester` that the server makes of it, or else an `error`. */
function checked(typed, reference) {
  const given = FIELDS.filter(({ name, empty }) => !(reference && isReplaced(name)) && (typed[name]?.trim() || !empty));
  const wrong = given.find(({ name }) => !(typedNumber(typed[name]) > 0));
  if (wrong) return { wrong: wrong.name, error: wrong.fault };
  const options = Object.fromEntries(given.map(({ name }) => [name, typedNumber(typed[name])]));
  const request = { options, files: reference ? { [reference.field]: reference.file } : {} };
  const { value: tester, error } = ask("tester", request);
  return tester ? { request, tester } : { error };
}

/** The demo's drape brings a tester of its own. */
export const testerOf = (capture) => (capture?.tester ? checked(capture.tester) : checked(state.tester, state.reference));

function offer({ name, tester }) {
  // A scale that came from a photo is right only together with that photo's perspective.
  if (tester.picture_size) return null;
  const typed = { specimen: tester.specimen_mm, disk: tester.disk_mm, mm_per_pixel: tester.mm_per_pixel, camera_distance: tester.camera_distance_mm };
  const texts = Object.fromEntries(Object.entries(typed).map(([key, value]) => [key, value ? String(Number(value.toPrecision(5))) : ""]));
  if (!state.reference && FIELDS.every((one) => texts[one.name] === state.tester[one.name])) return null;
  return button(`Use the tester of ${name}`, () => update(state, { tester: texts, reference: null, focus: "specimen" }), { className: "quiet" });
}

export function testerForm(library) {
  const { tester, wrong, error } = testerOf();
  const input = ({ name, label, empty }) => {
    const fromPicture = isReplaced(name) && { value: tester?.mm_per_pixel?.toPrecision(4) ?? "" };
    const properties = { id: name, inputMode: "decimal", placeholder: empty, readOnly: isReplaced(name), ariaInvalid: String(name === wrong) };
    return field(label, h("input", { ...bound(state.tester, name), ...properties, ...fromPicture }));
  };
  const saveCover = async () => download(`cover-disk-${tester.disk_mm}.pdf`, await call("cover", { options: { disk: tester.disk_mm } }));
  const cover = button("Print a cover disk", tester && reporting(saveCover), { className: "quiet", title: "With it on the specimen, a photo needs no scale" });
  return h("details.settings", { id: "tester", open: true },
    h("summary", "Your tester"),
    h("div.fields", FIELDS.map(input)),
    h("div.bar", reference(), cover, library && offer(library)),
    alert(error),
  );
}

function reference() {
  const use = (picture) => update(state, { reference: picture, focus: picture ? "reference" : "disk_picture" });
  const { field: shows, name } = state.reference ?? {};
  if (shows) return button(`${REFERENCES[shows]}: ${name} \u00d7`, () => use(null), { id: "reference", className: "chip", title: "Remove" });
  return [
    h("small", "Or take the scale from a photo of the"),
    Object.entries(REFERENCES).map(([id, label]) => chooser("label.button.quiet", { id }, ([file]) => file && use(newPicture(file, { field: id })), label)),
  ];
}

/** The tester, as the columns of a table. */
export const columnsOf = ({ picture_size, ...columns } = {}) => columns;
