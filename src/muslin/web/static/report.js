// The test report: the conditions that the user supplies, the lots' verdicts, and the page to print.

import { call } from "./client.js";
import { ask, isDone, reporting } from "./jobs.js";
import {
  alert, bound, button, capitalised, closeDialog, dialog, field, grid, scrolling, select, sentence, typedNumber, working,
} from "./parts.js";
import { download, table } from "./saving.js";
import { redraw, state } from "./state.js";
import { h } from "./view.js";

const CONDITIONS = ["Fabric", "Operator", "Date of test", "Atmosphere", "Remarks"];
const NO_LOT = "Unnamed";
// The report prints its pictures no larger, and hundreds of them must fit one upload.
const PICTURE_PX = 480;

const lotOf = ({ capture }) => capture.lot || NO_LOT;

/** The approved lot and the tolerance, or what is wrong with them. */
function verdictOptions(lots) {
  const { against, tolerance = "" } = state.report;
  if (lots.length < 2 || !lots.includes(against)) return { options: {} };
  const number = typedNumber(tolerance);
  return number > 0 && number < 1 ? { options: { against, tolerance: number } } : { fault: "Enter how far a lot's drape coefficient may differ, such as 0.05." };
}

/** The report is made of the measurements that the page shows. */
function requestFor(results, options) {
  const readings = results.map((result) => {
    const { capture: { name, specimen, side }, value, error } = result;
    return { name, lot: lotOf(result), specimen: specimen || null, side: side || null, measurement: value?.line, error };
  });
  const { specimen_mm: specimen, disk_mm: disk } = results[0].tester;
  return { options: { specimen, disk, ...options }, files: { readings: JSON.stringify(readings) } };
}

async function small(picture) {
  const bitmap = await createImageBitmap(picture, { resizeWidth: PICTURE_PX, resizeQuality: "high" });
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.9 });
}

async function save(results, { options, files }) {
  const filledIn = CONDITIONS.map((name) => [name, state.report[name]?.trim()]).filter(([, text]) => text);
  const picture = [];
  for (const { value } of results) if (value) picture.push(await small(value.annotated));
  const form = { ...files, picture, conditions: JSON.stringify(Object.fromEntries(filledIn)) };
  download("report.html", await call("report", { options: { ...options, format: "html" }, files: form }));
}

function lotTable(lots) {
  const hasVerdicts = lots.some(({ verdict }) => verdict);
  const cells = ({ lot, specimens, drape_coefficient: mean, drape_coefficient_low: low, drape_coefficient_high: high, verdict }) => [
    lot, specimens, mean?.toFixed(3), low != null && `${low.toFixed(3)} to ${high.toFixed(3)}`,
    ...(hasVerdicts ? [h("strong", capitalised(verdict ?? "approved"))] : []),
  ];
  return [
    scrolling("Lots", grid(["Lot", "Specimens", "Mean", "95% interval", ...(hasVerdicts ? ["Verdict"] : [])], lots.map(cells))),
    [...Map.groupBy(lots.filter(({ note }) => note), ({ note }) => note)].map(([text, some]) =>
      h("p.note", h("strong", `${some.map(({ lot }) => lot).join(", ")}: `), sentence(text))),
  ];
}

function form(results) {
  const lots = [...new Set(results.map(lotOf))];
  const { options, fault } = verdictOptions(lots);
  const request = options && requestFor(results, options);
  const { value: lines, error } = request ? ask("report", request, (answer) => answer.lots) : {};
  const saveLots = async () => download("lots.csv", await table(["lot"], lines.map((line) => ({ ...line, note: line.note && sentence(line.note) }))));
  return h("section",
    h("div.bar", h("h2", "Test report"), button("Close", closeDialog, { className: "end" })),
    h("div.fields.wide", CONDITIONS.map((name) => field(name, h("input", bound(state.report, name))))),
    lots.length > 1 && h("div.fields.wide",
      field("Approved lot", select({ ...bound(state.report, "against"), value: lots.includes(state.report.against) ? state.report.against : "" }, [["", "None"], ...lots.map((lot) => [lot, lot])])),
      field("Tolerance", h("input", { ...bound(state.report, "tolerance"), inputMode: "decimal", placeholder: "such as 0.05" })),
    ),
    alert(fault ?? error),
    lines ? lotTable(lines) : !fault && !error && working(),
    h("div.bar",
      button("Download report", lines && reporting(() => save(results, request)), { className: "primary" }),
      button("Download lots", lines && reporting(saveLots)),
    ),
  );
}

/** `all` hold each capture with its tester and its measurement. The demo's is in no report of real ones. */
export function reportDialog(all) {
  const real = all.filter(({ capture }) => !capture.tester);
  const results = real.length ? real : all;
  const isReady = results.every(isDone);
  return [button("Report", isReady && (() => redraw({ dialog: "report" }))), isReady && dialog("report", () => form(results))];
}
