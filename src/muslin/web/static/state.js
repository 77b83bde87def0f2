// All that the user has given or chosen. The page is drawn from this and from the server's answers alone.

import { loadPictures, storePictures } from "./storage.js";

const newTab = () => ({ pictures: [], current: null, library: null, where: [], words: "", usesPhoto: true, like: null });

const STORAGE_KEY = "muslin-1";
const stored = JSON.parse(localStorage[STORAGE_KEY] ?? "{}");

/** What a reload keeps, beside the pictures and what the user has said of each. */
const KEPT = {
  kind: stored.kind,
  tester: { specimen: "300", disk: "180", mm_per_pixel: "", camera_distance: "", ...stored.tester },
  output: { garment: "main", size: "768x1024", background: "white", colour: "#f2f2f2", margin: "", ...stored.output },
  report: { ...stored.report },
};

export const state = {
  ...KEPT,
  /** A picture is {id, file}. A photo may gain `choice`, `at` and `verdict`, a capture `lot`, `specimen` and `side`. */
  tabs: { garments: newTab(), fabrics: newTab() },
  /** The picture that gives the scale. Its `field` says what it shows. */
  reference: null,
  status: null,
  /** Why no call can be made: "offline", "token" or "wrong token". */
  blocked: null,
  trouble: null,
  /** How many downloads and the like are under way. */
  actions: 0,
  /** The removals that can be undone, the latest last. */
  removed: [],
  dialog: null,
  review: { inpainted: false, actualSize: false },
  grouping: null,
  draft: {},
  /** How many pages of matches are shown, and of which search. */
  paging: {},
  /** The id of an element that takes the focus once it is drawn. */
  focus: null,
};

export const tab = () => state.tabs[state.kind];
export const current = () => tab().pictures.find(({ id }) => id === tab().current) ?? tab().pictures[0];

let draw = () => {};

/** Change part of the state, such as a picture or the tester, then store and draw it. */
export function update(part = state, changes = {}) {
  Object.assign(part, changes);
  localStorage[STORAGE_KEY] = JSON.stringify(Object.fromEntries(Object.keys(KEPT).map((name) => [name, state[name]])));
  const { garments, fabrics } = state.tabs;
  storePictures({ garments: garments.pictures, fabrics: fabrics.pictures, reference: state.reference ? [state.reference] : [] })
    .catch(() => redraw({ trouble: "this browser has no room to keep the pictures, so a reload would lose them." }));
  draw();
}

/** Draw after a change that a reload need not keep. */
export function redraw(changes = {}) {
  Object.assign(state, changes);
  draw();
}

export async function start(drawPage) {
  const { garments = [], fabrics = [], reference = [] } = await loadPictures().catch(() => ({}));
  [state.tabs.garments.pictures, state.tabs.fabrics.pictures, state.reference] = [garments, fabrics, reference[0]];
  draw = drawPage;
  draw();
}
