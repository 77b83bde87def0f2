// Conditions on a library's own columns.

import { refreshStatus } from "./jobs.js";
import { bound, button, select, submitting } from "./parts.js";
import { state, tab, update } from "./state.js";
import { h } from "./view.js";

const FOR_NUMBERS = [["<", "is under"], ["<=", "is at most"], [">", "is over"], [">=", "is at least"], ["=", "is"], ["!=", "is not"]];
const FOR_TEXT = [["~", "contains"], ["=", "is"], ["!=", "is not"]];
const WORDS = Object.fromEntries([...FOR_NUMBERS, ...FOR_TEXT]);

export const conditions = () => tab().where.map(({ column, sign, value }) => `${column} ${sign} ${value}`);

/** On one column, a lower and an upper limit go together, and so does "is not" with anything. */
function replaces(added, old) {
  if (added.column !== old.column) return false;
  if ([added.sign, old.sign].includes("!=")) return added.value === old.value;
  return !["<>", "><"].includes(added.sign[0] + old.sign[0]);
}

export function filters(library) {
  const { draft } = state;
  const columns = [...new Set([...library.columns, "name"])];
  const column = [draft.column, columns.find((name) => /price/i.test(name)), columns[0]].find((name) => columns.includes(name));
  const signs = library.numeric_columns.includes(column) ? FOR_NUMBERS : FOR_TEXT;
  const [sign] = signs.find(([known]) => known === draft.sign) ?? signs[0];

  function add() {
    const added = { column, sign, value: draft.value.trim() };
    draft.value = "";
    update(tab(), { where: [...tab().where.filter((old) => !replaces(added, old)), added] });
  }

  function chip(condition) {
    const said = `${condition.column} ${WORDS[condition.sign]} ${condition.value}`;
    const remove = () => {
      state.focus = "filter-value";
      update(tab(), { where: tab().where.filter((other) => other !== condition) });
    };
    return button(`${said} \u00d7`, remove, { className: "chip", title: "Remove this filter" });
  }

  const onColumn = ({ target }) => update(draft, { column: target.value, sign: null });
  // A table may have been attached since the page last asked.
  return h("form.bar", { id: "filter", onsubmit: submitting(add), onpointerenter: refreshStatus },
    select({ ariaLabel: "Column", value: column, oninput: onColumn, onfocus: refreshStatus }, columns.map((name) => [name, name])),
    select({ ...bound(draft, "sign"), ariaLabel: "Comparison", value: sign }, signs),
    h("input", { ...bound(draft, "value"), id: "filter-value", ariaLabel: "Value", required: true }),
    h("button", "Filter"),
    tab().where.map(chip),
  );
}
