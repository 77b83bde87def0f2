// Search a library by the chosen picture, by words or by one of its own products.

import { conditions, filters } from "./filters.js";
import { ask, keyOf, reporting } from "./jobs.js";
import { alert, bound, button, checkbox, counted, image, note, pairs, select, sentences, shortButton, submitting, working } from "./parts.js";
import { download, stem, table } from "./saving.js";
import { current, redraw, state, tab, update } from "./state.js";
import { h } from "./view.js";

const PAGE = 12;
// A card shows this many columns of at most this length, and folds the rest away.
const [FACTS, FACT_LENGTH] = [3, 40];
const COLUMNS = ["match rank", "match name", "match title", "match score", "match close"];

const ownLibraries = () => state.status.libraries.filter(({ kind }) => kind === state.kind);

export const chosenLibrary = () => ownLibraries().find(({ name }) => name === tab().library) ?? ownLibraries()[0];

/** The search that is asked for, or nothing if there is none yet. `shown` is a note that the page has already. */
function search(library, queryOf) {
  const { words, usesPhoto, like } = tab();
  const usesPicture = current() && !like && (usesPhoto || !words);
  const query = usesPicture ? queryOf(current()) : (words || like) && { files: {} };
  if (!query) return null;
  const options = { ...query.options, text: words, like: like?.name, library: library.name, where: conditions(), previews: true };
  // What the library holds is part of the request only so that a change to it asks again.
  return { files: query.files, options, library, said: query.said, shown: query.shown, name: usesPicture ? stem(current().name) : "search" };
}

function wordsForm() {
  const { words, usesPhoto, like } = tab();
  const draftWords = bound(state.draft, "words");
  const oninput = (event) => {
    draftWords.oninput(event);
    if (!event.target.value) update(tab(), { words: "" });
  };
  return h("form.bar", { role: "search", onsubmit: submitting(() => update(tab(), { words: state.draft.words?.trim() ?? "" })) },
    h("input.words", { ...draftWords, oninput, type: "search", ariaLabel: "Words", placeholder: "Words, such as red dress" }),
    h("button", "Search"),
    words && current() && !like && checkbox("With the photo", usesPhoto, (isOn) => update(tab(), { usesPhoto: isOn })),
  );
}

function card({ name, title, path, score, close, details, preview }, place) {
  const cell = (text) => (/^https?:\/\/\S+$/i.test(text) ? h("a", { href: text, title: text, target: "_blank", rel: "noreferrer" }, "Open") : text);
  const told = Object.entries(details).filter(([, text]) => ![name, title, path].includes(text));
  const isWanted = ([column]) => /^price|^colou?r/i.test(column) || tab().where.some((condition) => condition.column === column);
  const brief = told.filter(([, text]) => text.length <= FACT_LENGTH).sort((a, b) => isWanted(b) - isWanted(a)).slice(0, FACTS);
  const rows = (some) => some.map(([column, text]) => [column, cell(text)]);
  const moreLikeThis = () => {
    state.focus = "matches-title";
    update(tab(), { like: { name, title } });
  };
  return h("li", { key: place, id: `match-${place}`, tabIndex: -1 },
    h("div.picture", image(preview, "")),
    h("div.facts",
      h("h3", title),
      title !== name && h("small", name),
      close && h("span.close", "Close match"),
      pairs(rows(brief)),
      h("details", h("summary", "More"), pairs([["Likeness score", score.toFixed(2)], ...rows(told.filter((row) => !brief.includes(row)))])),
      button("More like this", moreLikeThis, { className: "quiet" }),
    ),
  );
}

function found(request) {
  const key = keyOf(request);
  const count = state.paging.key === key ? state.paging.count : 1;
  const pages = Array.from({ length: count }, (_, page) => ask("search", { ...request, options: { ...request.options, top: PAGE, offset: page * PAGE } }));
  const [first, last] = [pages[0].value, pages.at(-1)];
  const matches = pages.flatMap(({ value }) => value?.matches ?? []);
  const more = () => redraw({ paging: { key, count: count + 1 }, focus: `match-${matches.length}` });
  const save = async () => {
    const rows = matches.map(({ name, title, score, close, details }, place) => {
      const cells = [place + 1, name, title, score, close == null ? null : close ? "yes" : "no"];
      return { ...Object.fromEntries(COLUMNS.map((column, at) => [column, cells[at]])), ...details };
    });
    download(`${request.name}-matches.csv`, await table(COLUMNS, rows));
  };
  const verdict = !matches.length ? "Nothing in this library meets the filters."
    : matches[0].close === false && `Nothing ${tab().where.length ? "that meets the filters" : "in this library"} is close. These are only the nearest.`;
  const hasMore = !last.error && (!last.value || (last.value.matches.length === PAGE && matches.length < request.library.products));
  return {
    save: last.value && reporting(save),
    content: [
      alert(last.error),
      first ? note(verdict, request.said, ...sentences(first.note).filter((one) => !sentences(request.shown).includes(one))) : !last.error && working(),
      h(`ol.gallery.${state.kind}`, matches.map(card)),
      first && hasMore && button("Show more", last.value && more, { className: "more" }),
    ],
  };
}

export function matches(queryOf) {
  const library = chosenLibrary();
  if (!library) return current() && h("p.hint", `This server has no library of ${state.kind}, so there is nothing to search. Whoever starts it can name one.`);
  if (!current() && !library.reads_text) return null;
  const request = search(library, queryOf);
  const { save, content } = request ? found(request) : {};
  const { like } = tab();
  const noun = state.kind === "garments" ? "product" : "fabric";
  const onLibrary = ({ target }) => update(tab(), { library: target.value, where: [], like: null, words: "" });
  // The matches may lie below the screen's edge.
  const onsubmit = ({ currentTarget }) => currentTarget.scrollIntoView();
  return h("section", { id: "search", onsubmit },
    h("div.bar",
      h("h2", { id: "matches-title", tabIndex: -1 }, "Matches"),
      select({ ariaLabel: "Library", value: library.name, oninput: onLibrary }, ownLibraries().map(({ name, products }) => [name, `${name} (${counted(products, noun)})`])),
      like && button(`Like ${like.title} \u00d7`, () => update(tab(), { like: null }, (state.focus = "matches-title")), { className: "chip", title: "Remove" }),
      shortButton("Download", " matches", save, { className: "end" }),
    ),
    h("div.tools", library.reads_text && wordsForm(), filters(library)),
    h("div", { id: "matches" }, content),
  );
}
