// The page's state, and what it shows of a garment, a drape and their matches.

import { downloadTable, inPageWords, send, status } from "./client.js";
import { button, byId, capitalised, download, element, message, pairs, panel, picture, show } from "./parts.js";
import { viewer } from "./viewer.js";

const WORDS = {
  garments: {
    drop: "Add photos of dressed people",
    title: "From a photo to the catalogue",
    steps: ["Add a photo of someone who wears the garment.", "Pick the garment, and see it laid flat.", "Find it, and its look-alikes, in your catalogue."],
  },
  fabrics: {
    drop: "Add drape silhouettes",
    title: "From a silhouette to the fabric",
    steps: ["Add a drape tester's picture, taken from above.", "Read its drape coefficient, and turn it in 3D.", "Find the fabrics that drape alike."],
  },
};
const INDICATORS = [
  ["drape_coefficient", "Drape coefficient", 3],
  ["nodes", "Nodes", 0],
  ["node_amplitude_mm", "Node amplitude", 1, " mm"],
  ["node_angle_deg", "Node angle", 0, "\u00b0"],
  ["fold_depth_index", "Fold depth index", 2],
  ["drape_distance_ratio", "Drape distance ratio", 2],
  ["mean_radius_mm", "Mean radius", 1, " mm"],
  ["circularity", "Circularity", 2],
  ["bending_length_mm", "Bending length, about", 0, " mm"],
];
const WORN_AS = { trousers: "bottom", jeans: "bottom", skirt: "bottom", dress: "dress" };
const [PAGE_OF_MATCHES, MOST_MATCHES] = [12, 192];

// Each tab keeps its own pictures and conditions.
const tabs = Object.fromEntries(Object.keys(WORDS).map((kind) => [kind, { kind, items: [], item: null, where: [] }]));
let tab;
let top = PAGE_OF_MATCHES;

const library = () => status.libraries.find(({ name }) => name === byId("library").value);
const stem = (item) => item.file.name.replace(/\.[^.]*$/, "");
const tester = () => Object.fromEntries([...new FormData(byId("tester"))].map(([name, value]) => [name, value.trim().replace(",", ".")]));
const wornAs = (garment) => WORN_AS[garment.category] ?? "top";

function openTab(kind) {
  tab = tabs[kind];
  for (const other of Object.keys(tabs)) byId(other).ariaPressed = String(other === kind);
  byId("drop-title").textContent = WORDS[kind].drop;
  byId("welcome-title").textContent = WORDS[kind].title;
  byId("welcome-steps").replaceChildren(...WORDS[kind].steps.map((step) => element("li", {}, step)));
  byId("tester").hidden = kind !== "fabrics";
  const own = status.libraries.filter((one) => one.kind === kind);
  byId("library").replaceChildren(
    ...own.map(({ name, entries }) => new Option(`${name} (${entries.toLocaleString()} pictures)`, name, false, name === tab.library)),
  );
  openLibrary();
}

function openLibrary() {
  const { name, columns = [], tester: own } = library() ?? {};
  if (name !== tab.library) {
    Object.assign(tab, { library: name, where: [] });
    const fields = byId("tester").elements;
    if (own) [fields.specimen.value, fields.disk.value, fields.mm_per_pixel.value] = [own.specimen_mm, own.disk_mm, own.mm_per_pixel];
  }
  byId("filter").elements.column.replaceChildren(...[...new Set([...columns, "name"])].map((column) => new Option(column, column)));
  refresh();
}

// One at a time, so that a large drop does not fill the server's queue.
let previews = Promise.resolve();

function add(files) {
  const items = [...files].map((file) => ({ file, garment: 0 }));
  if (!items.length) return;
  for (const item of items) {
    item.preview = previews.then(() => send("preview", [item.file])).then((blob) => (item.url = URL.createObjectURL(blob)));
    previews = item.preview.then(showStrip, () => {});
  }
  tab.items.push(...items);
  tab.item = items[0];
  refresh();
}

function forget(item) {
  tab.items = tab.items.filter((other) => other !== item);
  if (tab.item === item) tab.item = tab.items[0];
  URL.revokeObjectURL(item.url);
  refresh();
}

function refresh() {
  top = PAGE_OF_MATCHES;
  byId("trouble").hidden = true;
  byId("welcome").hidden = Boolean(tab.item);
  byId("result").hidden = !tab.item;
  byId("search").hidden = !tab.item || !library();
  byId("no-library").hidden = !tab.item || Boolean(library());
  showStrip();
  if (!tab.item) return;
  show(byId("result"), () => (tab.kind === "garments" ? garmentResult(tab.item) : drapeResult(tab.item)));
  showMatches();
}

function showStrip() {
  const choose = (item) => {
    tab.item = item;
    refresh();
  };
  byId("strip").replaceChildren(
    ...tab.items.map((item) => {
      const { name } = item.file;
      const face = item.url ? picture(item.url, name) : name;
      return element("li", {},
        button(face, () => choose(item), { className: "pick", title: name, ariaCurrent: String(item === tab.item) }),
        button("\u00d7", () => forget(item), { className: "forget", ariaLabel: `Remove ${name}` }),
      );
    }),
  );
}

function outfit(item) {
  item.outfit ??= send("flatten", [item.file], { garment: "all" }).then(({ garments }) => garments);
  item.outfit.catch(() => (item.outfit = null));
  return item.outfit;
}

async function garmentResult(item) {
  const before = panel(picture(await item.preview, "The photo"), "Photo");
  const title = element("h2", {}, item.file.name);
  const garments = await outfit(item).catch((error) => error);
  if (garments instanceof Error) {
    return [element("div", { className: "bar" }, title), message("error", garments.message), element("div", { className: "panels" }, before)];
  }
  const choices = garments.map(({ category }, place) =>
    button(capitalised(category), () => refresh((item.garment = place)), { ariaPressed: String(place === item.garment) }),
  );
  const flat = garments[item.garment];
  const save = button("Download", () => download(`${stem(item)}-${flat.category}.png`, flat.picture));
  return [
    element("div", { className: "bar" }, title, ...choices),
    element("div", { className: "panels" }, before, panel(picture(flat.picture, `The ${flat.category}, laid flat`), "Flat", save)),
  ];
}

async function drapeResult(item) {
  const options = tester();
  const [measured, filled] = await Promise.all([
    send("measure", [item.file], { ...options, annotate: true }),
    send("fill", [item.file], { ...options, mesh: true }),
  ]);
  const saveMesh = reporting(async () => download(`${stem(item)}.glb`, await send("fill", [item.file], { ...options, format: "glb" })));
  const known = INDICATORS.filter(([key]) => measured[key] != null);
  return [
    element("div", { className: "bar" },
      element("h2", {}, item.file.name),
      button("Download all measurements", reporting(downloadMeasurements), { className: "end" }),
    ),
    message("note", inPageWords(measured.note)),
    element("div", { className: "panels drape" },
      panel(picture(measured.annotated, "The silhouette, with its nodes"), "Silhouette",
        button("Download", () => download(`${stem(item)}-measured.png`, measured.annotated))),
      panel(picture(filled.picture, "The shaded drape", "shaded"), "Shaded",
        button("Download", () => download(`${stem(item)}-shaded.png`, filled.picture))),
      panel(viewer(filled.mesh), "3D, drag to turn", button("Download", saveMesh)),
      element("div", { className: "indicators" },
        pairs(known.map(([key, label, digits, unit = ""]) => [label, measured[key].toFixed(digits) + unit]))),
    ),
  ];
}

async function downloadMeasurements() {
  const [options, rows] = [tester(), []];
  for (const { file } of [...tab.items]) {
    const { fourier = [], annotated, ...line } = await send("measure", [file], options).catch(({ message }) => ({ error: message }));
    rows.push({ input: file.name, ...line, ...Object.fromEntries(fourier.map((term, order) => [`fourier_${order + 1}`, term])) });
  }
  await downloadTable("measurements.csv", rows);
}

/** The files and options that search for what is chosen. */
async function query({ kind, item, items }) {
  if (kind === "fabrics") return [(byId("together").checked ? items : [item]).map(({ file }) => file), tester()];
  await item.preview;
  const garments = await outfit(item).catch(() => null);
  if (!garments) return [[item.file], { raw: true }];
  const chosen = garments[item.garment];
  if (garments.find((other) => wornAs(other) === wornAs(chosen)) === chosen) return [[item.file], { garment: wornAs(chosen) }];
  // "Top" cannot tell a jacket from the shirt beneath it, but their flat pictures can.
  const bytes = Uint8Array.from(atob(chosen.picture.split(",")[1]), (sign) => sign.charCodeAt(0));
  return [[new File([bytes], "flat.png")], {}];
}

function showMatches() {
  if (!library()) return;
  const { kind, item, items, where } = tab;
  byId("together-label").hidden = kind !== "fabrics" || items.length < 2;
  byId("conditions").replaceChildren(
    ...where.map((condition) =>
      button(`${condition.label} \u00d7`, () => showMatches((tab.where = where.filter((other) => other !== condition))), {
        ariaLabel: `Remove the filter: ${condition.label}`,
      }),
    ),
  );
  const asked = { library: library().name, top, previews: true, where: where.map(({ text }) => text) };
  const found = query(tab).then(async ([files, options]) => ({
    ...(await send("search", files, { ...options, ...asked })),
    ...(options.raw && { note: "These are the nearest to the whole picture." }),
  }));
  byId("save-matches").onclick = reporting(async () => {
    const rows = (await found).matches.map(({ name, path, score, details }, place) => ({
      "match rank": place + 1, "match name": name, "match score": score, "match path": path, ...details,
    }));
    await downloadTable(`${stem(item)}-matches.csv`, rows);
  });
  show(byId("matches"), async () => {
    const { matches, note } = await found;
    const hasMore = matches.length === asked.top && asked.top < MOST_MATCHES;
    return [
      message("note", matches.length ? inPageWords(note) : "Nothing in this library meets the filters."),
      element("ol", { className: `gallery ${kind}` }, ...matches.map(card)),
      hasMore && button("Show more", () => showMatches((top *= 2)), { className: "more" }),
    ];
  });
}

function card({ name, path, score, details, preview }) {
  const cell = (text) =>
    /^https?:\/\//i.test(text)
      ? element("a", { href: text, title: text, target: "_blank", rel: "noreferrer" }, "Open")
      : element("span", { title: text }, text);
  const told = Object.entries(details).filter(([, text]) => text !== name && text !== path?.split(/[\\/]/).pop());
  return element("li", { title: path ?? "" },
    panel(picture(preview, ""),
      element("strong", {}, name),
      element("span", { className: "score", title: "Likeness: higher is closer" }, score.toFixed(2)),
      pairs(told.map(([column, text]) => [column, cell(text)])),
    ),
  );
}

/** The same action, but a failure shows on the page. */
function reporting(action) {
  return () =>
    action().catch((error) => {
      Object.assign(byId("trouble"), { hidden: false, textContent: capitalised(error.message) }).scrollIntoView();
    });
}

for (const kind of Object.keys(tabs)) byId(kind).onclick = () => openTab(kind);
byId("library").onchange = openLibrary;
byId("tester").onchange = refresh;
byId("together").onchange = showMatches;
byId("files").onchange = ({ target }) => {
  add(target.files);
  target.value = "";
};
byId("filter").onsubmit = (event) => {
  event.preventDefault();
  const { column, sign, value } = event.target.elements;
  const label = `${column.value} ${sign.selectedOptions[0].text} ${value.value}`;
  tab.where = [...tab.where, { label, text: `${column.value} ${sign.value} ${value.value}` }];
  value.value = "";
  showMatches();
};
document.addEventListener("paste", (event) => add(event.clipboardData.files));
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") add(event.dataTransfer.files);
  });
}
openTab(status.libraries[0]?.kind ?? "garments");
