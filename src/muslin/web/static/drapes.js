// The Drapes tab: measure a batch of captures, and show one of them in full.

import { blobOf, call } from "./client.js";
import { groupOf, groupingDialog, groupName, groupTable } from "./groups.js";
import { ask, isDone, reporting } from "./jobs.js";
import { alert, button, counted, image, note, pairs, panel, sentence, shortButton, working } from "./parts.js";
import { progress } from "./pictures.js";
import { reportDialog } from "./report.js";
import { download, stem, table } from "./saving.js";
import { current, state } from "./state.js";
import { columnsOf, testerForm, testerOf } from "./tester.js";
import { h } from "./view.js";
import { viewer } from "./viewer.js";

const INDICATORS = [
  ["drape_coefficient", "Drape coefficient", 3],
  ["nodes", "Nodes", 0],
  ["node_amplitude_mm", "Node amplitude", 1, " mm"],
  ["node_angle_deg", "Node angle", 0, "\u00b0"],
  ["fold_depth_index", "Fold depth index", 2],
  ["drape_distance_ratio", "Drape distance ratio", 2],
  ["mean_radius_mm", "Mean radius", 1, " mm"],
  ["circularity", "Circularity", 2],
  ["bending_length_mm", "Bending length", 0, " mm"],
  ["camera_distance_mm", "Camera's distance", 0, " mm"],
  ["camera_tilt_deg", "Camera's tilt", 0, "\u00b0"],
];
const COLUMNS = ["input", "lot", "specimen", "side", "drape_coefficient", "nodes", "error", "note"];

const captures = () => state.tabs.fabrics.pictures;

/** A call on some captures with their tester. Nothing while the tester is at fault. */
function requestFor(some, options = {}) {
  const { request } = testerOf(some[0]);
  return request && { files: { ...request.files, picture: some.map(({ file }) => file) }, options: { ...request.options, ...options } };
}

function askAbout(verb, capture, options, prepare) {
  const request = requestFor([capture], options);
  return request ? ask(verb, request, prepare) : {};
}

/** A capture's job, whose value is its `line` of indicators and its `annotated` picture. */
const measured = (capture) => askAbout("measure", capture, { annotate: true }, ({ annotated, ...line }) => ({ line, annotated: blobOf(annotated) }));
const results = () => captures().map((capture) => ({ capture, tester: testerOf(capture).tester, ...measured(capture) }));

function describe(capture) {
  const { value: { line } = {}, error } = measured(capture);
  const said = line ? [line.drape_coefficient?.toFixed(3), counted(line.nodes, "node")].filter(Boolean).join(", ") : "Waiting";
  return { error, mark: line?.doubtful || line?.drape_coefficient === null ? "doubtful" : "", text: [line?.doubtful && "Doubtful outline", said, groupName(capture), capture.side].filter(Boolean).join(" \u00b7 ") };
}

async function saveMeasurements(all) {
  const rows = all.map(({ capture: { name, lot, specimen, side }, tester, value, error }) => {
    const { fourier = [], ...line } = value?.line ?? {};
    const terms = Object.fromEntries(fourier.map((term, order) => [`fourier_${order + 1}`, term]));
    return { input: name, lot, specimen, side, ...columnsOf(tester), ...line, ...terms, error: error && sentence(error), note: line.note && sentence(line.note) };
  });
  download("measurements.csv", await table(COLUMNS, rows));
}

function batch() {
  const all = results();
  const doubtful = all.filter(({ value }) => value?.line.doubtful).length;
  return h("div.bar.batch",
    progress(all, doubtful && `${doubtful} doubtful`),
    groupingDialog(),
    reportDialog(all),
    shortButton("Download", " measurements", all.every(isDone) && reporting(() => saveMeasurements(all)), { className: "primary" }),
  );
}

function indicators(line) {
  return INDICATORS.filter(([key]) => line[key] != null).map(([key, label, digits, unit = ""]) => {
    // An estimate is shown as its interval.
    const [low, high] = ["_low_mm", "_high_mm"].map((end) => key.endsWith("_mm") && line[key.replace(/_mm$/, end)]?.toFixed(digits));
    return [label, (!low ? line[key].toFixed(digits) : high ? `${low} to ${high}` : `over ${low}`) + unit];
  });
}

function views(capture, { line, annotated }) {
  const { value: filled, error } = askAbout("fill", capture, { mesh: true });
  const name = stem(capture.name);
  const saver = (label, action) => button("Download", action, { ariaLabel: `Download the ${label}` });
  const meshRequest = requestFor([capture], { format: "glb" });
  return [
    alert(error),
    h("div.drape",
      h(line.doubtful ? "div.indicators.doubtful" : "div.indicators", pairs(indicators(line))),
      note(line.note),
      panel(image(annotated, "The outline, with its nodes"), "Outline",
        saver("outline", () => download(`${name}-measured.png`, annotated))),
      panel(h("div.shaded", image(filled?.picture, "The shaded drape")), "Shaded",
        saver("shaded picture", filled && (() => download(`${name}-shaded.png`, blobOf(filled.picture))))),
      panel(filled ? viewer(filled.mesh) : image(), "3D",
        saver("3D surface", filled && reporting(async () => download(`${name}.glb`, await call("fill", meshRequest))))),
    ),
  ];
}

function result() {
  const capture = current();
  const { value, error } = measured(capture);
  const waiting = testerOf(capture).error ? note("Correct the tester to see the measurements.") : working();
  return [
    h("section", { id: "result" },
      h("div.bar", h("h2", capture.name), capture.tester && h("span.hint", "The demo has a tester of its own.")),
      alert(error),
      value ? views(capture, value) : !error && waiting,
    ),
    groupTable(results()),
  ];
}

/** A search takes all good captures of the chosen one's specimen together. */
function query(capture) {
  const group = groupOf(capture);
  const good = group.filter((one) => measured(one).value);
  if (!group.map(measured).every(isDone) || !good.includes(capture)) return null;
  const said = good.length > 1 && `For the ${good.length} captures of ${groupName(capture)} together.`;
  return { ...requestFor(good, { library_tester: false }), said, shown: measured(capture).value.line.note };
}

export const drapes = {
  label: "Drapes",
  add: "Add pictures of drapes",
  title: "From a drape to the fabric",
  steps: ["Enter your tester, and add pictures taken from above.", "Read each drape coefficient, and each specimen's mean and scatter.", "Find the fabrics that drape alike."],
  demo: { tester: { specimen: "300", disk: "180", mm_per_pixel: "0.5" } },
  work: measured,
  settings: testerForm,
  describe, batch, result, query,
};
