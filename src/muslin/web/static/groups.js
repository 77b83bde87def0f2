// Captures of one specimen. A new capture belongs to none until the user says so.

import { call } from "./client.js";
import { ask, isDone, reporting } from "./jobs.js";
import { bound, button, checkbox, closeDialog, counted, dialog, field, grid, image, scrolling, select, submitting } from "./parts.js";
import { thumbnail } from "./pictures.js";
import { download, table } from "./saving.js";
import { redraw, state, update } from "./state.js";
import { columnsOf } from "./tester.js";
import { h } from "./view.js";

const SIDES = [["", "Not given"], ["face", "Face up"], ["back", "Back up"]];
const SUMMARISED = [["drape_coefficient", "Drape coefficient", 3], ["nodes", "Nodes", 1], ["bending_length_mm", "Bending length, mm", 1]];

const captures = () => state.tabs.fabrics.pictures;
const groupKey = ({ id, lot, specimen }) => (specimen ? JSON.stringify([lot, specimen]) : id);

export const groupName = ({ lot, specimen }) => specimen && (lot ? `${lot} / ${specimen}` : specimen);
export const groupOf = (capture) => captures().filter((other) => groupKey(other) === groupKey(capture));

function freeSpecimen() {
  let number = 1;
  while (captures().some(({ specimen }) => specimen === `Specimen ${number}`)) number++;
  return `Specimen ${number}`;
}

function open() {
  const ticked = new Set(captures().filter(({ specimen }) => !specimen));
  const lot = captures().findLast((capture) => capture.lot)?.lot ?? "";
  redraw({ dialog: "grouping", grouping: { ticked, lot, specimen: freeSpecimen(), side: "" } });
}

function label(labels) {
  for (const capture of state.grouping.ticked) Object.assign(capture, labels);
  update(state.grouping, { ticked: new Set(), specimen: freeSpecimen() });
}

async function groupByPaths() {
  const { ticked } = state.grouping;
  const places = await call("places", { json: [...ticked].map(({ name }) => name) });
  [...ticked].forEach((capture, at) => Object.assign(capture, places[at]));
  update(state.grouping, { ticked: new Set([...ticked].filter(({ specimen }) => !specimen)) });
}

function form() {
  const { grouping } = state;
  const { ticked } = grouping;
  const tick = (capture) => (isOn) => update(grouping, { ticked: new Set(captures().filter((one) => (one === capture ? isOn : ticked.has(one)))) });
  const row = (capture) => [
    checkbox([image(thumbnail(capture).value, ""), capture.name], ticked.has(capture), tick(capture)),
    capture.lot, capture.specimen, capture.side,
  ];
  const group = () => label({ lot: grouping.lot.trim(), specimen: grouping.specimen.trim(), side: grouping.side });
  return h("form", { onsubmit: submitting(group) },
    h("div.bar", h("h2", "Group captures"), button("Done", closeDialog, { className: "end" })),
    checkbox("All", ticked.size === captures().length, (isOn) => update(grouping, { ticked: new Set(isOn ? captures() : []) })),
    scrolling("Captures", grid(["Capture", "Lot", "Specimen", "Side"], captures().map(row))),
    h("div.fields",
      field("Lot", h("input", bound(grouping, "lot"))),
      field("Specimen", h("input", { ...bound(grouping, "specimen"), required: true })),
      field("Side", select(bound(grouping, "side"), SIDES)),
    ),
    h("div.bar",
      h("button.primary", `Group ${counted(ticked.size, "capture")}`),
      button("Group by folders and names", ticked.size > 0 && reporting(groupByPaths), { title: "As in wool/specimen-1/face/1.jpg" }),
      button("Ungroup", () => label({ lot: null, specimen: null, side: null })),
    ),
  );
}

export const groupingDialog = () => [button("Group captures", open), dialog("grouping", form)];

function summarised(results) {
  const { lot, specimen } = results[0].capture;
  const lines = results.filter(({ value }) => value).map(({ value }) => value.line).filter(({ doubtful }) => !doubtful);
  const job = results.every(isDone) ? ask("summary", { json: lines }) : {};
  return { lot, specimen, left_out: results.filter(({ value, error }) => error || value?.line.doubtful).length, tester: results[0].tester, ...job };
}

function cells({ lot, specimen, left_out, value: summary }) {
  const meanAndScatter = ([name, , digits]) =>
    [summary?.[`${name}_mean`], summary?.[`${name}_sd`]].filter((number) => number != null).map((number) => number.toFixed(digits)).join(" \u00b1 ");
  return [groupName({ lot, specimen }), summary && `${summary.captures}${left_out ? ` (${left_out} left out)` : ""}`, ...SUMMARISED.map(meanAndScatter)];
}

/** `results` hold each capture with its tester and its measurement. */
export function groupTable(results) {
  const grouped = Map.groupBy(results.filter(({ capture }) => capture.specimen), ({ capture }) => groupKey(capture));
  const groups = [...grouped.values()].map(summarised);
  const rows = groups.map(({ lot, specimen, left_out, tester, value }) => ({ lot, specimen, left_out, ...columnsOf(tester), ...value }));
  const save = async () => download("specimens.csv", await table(["lot", "specimen", "captures", "left_out"], rows));
  return groups.length > 0 && h("section", { id: "groups" },
    h("div.bar",
      h("h2", "Specimens"),
      h("span.hint", "Mean \u00b1 standard deviation"),
      button("Download specimens", groups.every(isDone) && reporting(save), { className: "end" }),
    ),
    scrolling("Specimens", grid(["Specimen", "Captures", ...SUMMARISED.map(([, title]) => title)], groups.map(cells))),
  );
}
