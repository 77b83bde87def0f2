// The Garments tab: flatten a batch of photos, review the results and save them.

import { blobOf } from "./client.js";
import { ask, isDone, reporting } from "./jobs.js";
import {
  alert, bound, button, capitalised, checkbox, closeDialog, counted, dialog, field, image, note, panel, percent,
  scrolling, select, sentence, shortButton, toggle, typedNumber, urlOf, working,
} from "./parts.js";
import { choose, preview, progress } from "./pictures.js";
import { download, freeNames, stem, table, zip } from "./saving.js";
import { current, redraw, state, update } from "./state.js";
import { h } from "./view.js";

const WORN_AS = { trousers: "bottom", jeans: "bottom", skirt: "bottom", dress: "dress" };
const GARMENTS = [["main", "Main"], ["top", "Top"], ["bottom", "Bottom"], ["dress", "Dress"], ["all", "All"]];
const BACKGROUNDS = [["white", "White"], ["transparent", "Transparent"], ["colour", "A colour"]];
const SIZES = ["768x1024", "1024x1024", "1200x1600", "2048x2048"];
// Under this, a result is seldom fit to publish. The confidence runs low for studio photos.
const DOUBTFUL = 0.3;
const [PREVIEW_PX, FULL_SIZE_PX] = [1024, 4096];

const photos = () => state.tabs.garments.pictures;
const wornAs = (flat) => WORN_AS[flat.category] ?? "top";
const nameOf = (photo, flat) => `${stem(photo.name)}-${flat.kind.replaceAll(" ", "-")}`;

/** The options of flatten, or what is wrong with the form. */
function outputOptions() {
  const { size, background, colour, margin } = state.output;
  const sides = size.match(/^\s*(\d+)\s*[x\u00d7]\s*(\d+)\s*$/i)?.slice(1);
  if (!sides?.every((side) => side >= 16 && side <= 8192)) return { fault: "Enter the size as width x height, each from 16 to 8192 pixels." };
  const share = margin.trim() ? typedNumber(margin) / 100 : null;
  if (!(share <= 0.4)) return { fault: "Enter a margin from 0 to 40, or leave it empty." };
  const page = { transparent: background === "transparent", background: background === "colour" ? colour : null };
  return { options: { size: sides.join("x"), margin: share, ...page } };
}

// A browser may move blobs to disk, so a large batch does not fill its memory.
const withBlobs = ({ garments }) => garments.map((flat) => ({ ...flat, picture: blobOf(flat.picture), mask: blobOf(flat.mask) }));

/** A photo's whole `outfit`, and as `value` the garments of it that are shown and saved. */
function flattened(photo) {
  const { options } = outputOptions();
  if (!options) return {};
  const request = { files: { picture: photo.file }, options: { ...options, garment: "all", mask: true, at: photo.at?.join(",") } };
  const job = ask("flatten", request, withBlobs);
  const outfit = job.value;
  if (!outfit) return job;
  const choice = photo.choice ?? state.output.garment;
  if (choice === "all") return { outfit, value: outfit };
  const flat = choice === "main" ? outfit[0] : (outfit[choice] ?? outfit.find((one) => wornAs(one) === choice));
  return flat ? { outfit, value: [flat] } : { outfit, error: `no ${choice} is in view. Choose one of the garments that are.` };
}

const confidence = (flats) => Math.min(...flats.map((flat) => flat.confidence));

function describe(photo) {
  const { value: flats, error } = flattened(photo);
  if (!flats) return { error, text: "Waiting" };
  const mark = photo.verdict ?? (confidence(flats) < DOUBTFUL || flats.some((flat) => flat.note) ? "doubtful" : "");
  const said = `${flats.map(({ kind }) => kind).join(", ")}, ${percent(confidence(flats))}`;
  return { mark, text: capitalised(mark ? `${mark}: ${said}` : said) };
}

function settings() {
  const { output } = state;
  return h("details.settings", { open: matchMedia("(min-width: 721px)").matches },
    h("summary", "Settings"),
    h("div.fields",
      field("Garment", select(bound(output, "garment"), GARMENTS)),
      field("Size, pixels", h("input", { ...bound(output, "size"), list: "sizes" })),
      field("Background", select(bound(output, "background"), BACKGROUNDS)),
      field("Margin, %", h("input", { ...bound(output, "margin"), inputMode: "decimal", placeholder: "usual" })),
      output.background === "colour" && field("Colour", h("input", { ...bound(output, "colour"), type: "color" })),
    ),
    h("datalist", { id: "sizes" }, SIZES.map((value) => h("option", { value }))),
    alert(outputOptions().fault),
  );
}

function batch() {
  const results = photos().map((photo) => ({ photo, ...flattened(photo) }));
  const isReady = results.every(isDone);
  const saved = results.flatMap(({ photo, value }) => (photo.verdict !== "rejected" && value) || []);
  const rejected = results.filter(({ photo, value }) => value && photo.verdict === "rejected").length;
  const doubtful = photos().filter((photo) => describe(photo).mark === "doubtful").length;
  return h("div.bar.batch",
    progress(results, doubtful && `${doubtful} doubtful`, rejected && `${rejected} rejected`),
    shortButton("Review", ", least confident first", isReady && (() => review(results))),
    button(`Download ${counted(saved.length, "picture")}`, isReady && reporting(() => saveAll(results)), { className: "primary" }),
  );
}

function review(results) {
  const rank = ({ photo, value }) => (value ? confidence(value) + (photo.verdict ? 2 : 0) : 4);
  const pictures = results.toSorted((a, b) => rank(a) - rank(b)).map(({ photo }) => photo);
  state.dialog = "review";
  update(state.tabs.garments, { pictures, current: pictures[0].id, like: null });
}

async function saveAll(results) {
  const [files, rows, free] = [[], [], freeNames()];
  for (const { photo, value: flats = [], error } of results) {
    if (error) rows.push({ input: photo.name, error: sentence(error) });
    for (const { picture, mask, box, ...facts } of flats) {
      const output = photo.verdict === "rejected" ? null : free(nameOf(photo, facts), ".png");
      if (output) files.push([output, picture]);
      rows.push({ input: photo.name, output, review: photo.verdict, ...facts, note: facts.note && sentence(facts.note) });
    }
  }
  files.push(["flattened.csv", await table(["input", "output", "review", "category", "kind", "confidence", "inpainted", "note", "error"], rows)]);
  download("flattened.zip", await zip(files));
}

function step(by) {
  const next = photos()[photos().indexOf(current()) + by];
  return next && (() => choose(next));
}

function judge(verdict) {
  const photo = current();
  const isUndone = photo.verdict === verdict;
  update(photo, { verdict: isUndone ? null : verdict });
  if (!isUndone && state.dialog === "review") step(1)?.();
}

const pick = (photo, changes) => update(photo, { verdict: null, ...changes });

function before(photo, flats, side) {
  const onclick = ({ currentTarget, clientX, clientY }) => {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    pick(photo, { choice: "main", at: [(clientX - left) / width, (clientY - top) / height].map((share) => Math.min(Math.max(share, 0), 1).toFixed(3)) });
  };
  const outline = ({ box }) => h("span.box", { style: Object.fromEntries(["left", "top", "width", "height"].map((name, at) => [name, percent(box[at])])) });
  const source = preview(photo, side).value;
  return source && panel(
    scrolling("The photo", h("div.frame.photo", { onclick }, image(source, "The photo"), flats.map(outline))),
    h("span", "Click another garment or person"),
    photo.at && button("Reset", () => pick(photo, { choice: null, at: null })),
  );
}

function after(photo, flat) {
  const name = capitalised(flat.kind);
  const overlay = state.review.inpainted && h("span.inpainted", { style: { maskImage: `url("${urlOf(flat.mask)}")` } });
  const facts = [`confidence ${percent(flat.confidence)}`, `${percent(flat.inpainted)} inpainted`];
  return panel(
    scrolling(name, h("div.frame.flat", image(flat.picture, `${name}, laid flat`), overlay)),
    h(flat.confidence < DOUBTFUL ? "span.doubt" : "span", [name, ...facts].join(", ")),
    button("Download", () => download(`${nameOf(photo, flat)}.png`, flat.picture)),
  );
}

function comparison(photo, side, ...controls) {
  const result = flattened(photo);
  const { outfit = [], value: flats = [], error } = result;
  const isActual = side === FULL_SIZE_PX && state.review.actualSize;
  const chips = outfit.map((flat, choice) => toggle(capitalised(flat.kind), flats.includes(flat), () => pick(photo, { choice })));
  const verdict = (label, name) => toggle(label, photo.verdict === name, flats.length > 0 && (() => judge(name)), { className: name });
  return [
    h("div.bar", h("h2", photo.name), h("span.chips", chips), h("span.chips.end", verdict("Keep", "kept"), verdict("Reject", "rejected"))),
    alert(error),
    note(...flats.map((flat) => flat.note)),
    h(isActual ? "div.comparison.actual" : "div.comparison", before(photo, flats, side), flats.map((flat) => after(photo, flat)), !isDone(result) && !outputOptions().fault && working()),
    !error && h("div.bar", checkbox("Show the inpainted part", state.review.inpainted, (inpainted) => update(state.review, { inpainted })), controls),
  ];
}

function result() {
  const inDialog = () => [
    h("div.bar",
      button("Previous", step(-1)),
      h("span", `${photos().indexOf(current()) + 1} of ${photos().length}`),
      button("Next", step(1), { autofocus: true }),
      h("span.hint.keys", "K keeps, R rejects, and the arrow keys move."),
      button("Close", closeDialog, { className: "end" }),
    ),
    comparison(current(), FULL_SIZE_PX, checkbox("Actual pixels", state.review.actualSize, (actualSize) => update(state.review, { actualSize }))),
  ];
  const onkeydown = ({ key, target, ctrlKey, metaKey, altKey }) => {
    if (ctrlKey || metaKey || altKey) return;
    const moves = target.matches(".scrolling") ? {} : { arrowleft: step(-1), arrowright: step(1) };
    ({ k: () => judge("kept"), r: () => judge("rejected"), ...moves })[key.toLowerCase()]?.();
  };
  return [
    dialog("review", inDialog, { onkeydown }),
    h("section", { id: "result" },
      comparison(current(), PREVIEW_PX, button("Full size", () => redraw({ dialog: "review" }), { className: "quiet" })),
    ),
  ];
}

/** The part of a search that finds the chosen garment. Nothing while that is not known, or the file is no picture. */
function query(photo) {
  const result = flattened(photo);
  if (!isDone(result) || !preview(photo, PREVIEW_PX).value) return null;
  const [flat] = result.value ?? [];
  const files = { picture: photo.file };
  if (!flat) return { files };
  if (photo.at && flat === result.outfit[0]) return { files, options: { at: photo.at.join(",") } };
  if (!photo.at && flat === result.outfit.find((other) => wornAs(other) === wornAs(flat))) return { files, options: { garment: wornAs(flat) } };
  // "Top" cannot tell a jacket from the shirt beneath it, or one person's from another's, but their flat pictures can.
  return { files: { picture: flat.picture } };
}

export const garments = {
  label: "Garments",
  add: "Add photos of dressed people",
  title: "From a photo to the catalogue",
  steps: ["Add one photo, or a whole shoot.", "Review each garment, laid flat, and save them all at once.", "Find a garment and its look-alikes in your catalogue."],
  demo: {},
  work: flattened,
  describe, settings, batch, result, query,
};
