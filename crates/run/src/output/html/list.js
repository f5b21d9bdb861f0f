import { remember, setting } from "./address.js";
import { el, figure } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width A track of the grid.
 * @property {(row: Row) => string | number} value What it sorts by.
 * @property {(row: Row) => import("./dom.js").Child | import("./dom.js").Child[]} [cell]
 */

/**
 * @template Row
 * @typedef {object} Folding
 * @property {(row: Row) => string} name What the address calls an open row.
 * @property {(row: Row) => Node} detail
 */

const ROWS = 50;
const PRINTED_ROWS = 300;

export const medium = { isPaper: false };

/**
 * Some of `rows`, and a button for more.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => HTMLElement} render
 * @param {number} [first]
 */
export function paged(rows, render, first = ROWS) {
  const [body, more] = [el("div", "paged"), el("button", "more")];
  /** @param {number} count */
  const extend = (count) => {
    const added = rows.slice(body.childElementCount, body.childElementCount + count).map(render);
    body.append(...added);
    more.textContent = `${figure(rows.length - body.childElementCount)} more`;
    more.hidden = body.childElementCount === rows.length;
    return added;
  };
  more.addEventListener("click", () =>
    extend(4 * ROWS)[0]
      .querySelector("summary")
      ?.focus(),
  );
  extend(medium.isPaper && first >= ROWS ? PRINTED_ROWS : first);
  return el("div", "", body, more);
}

/**
 * Rows under titles that sort them. Each row may unfold.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {Folding<Row>} [folding]
 */
export function table(rows, columns, folding) {
  const [head, body] = [el("div", "row head"), el("div", "")];
  const whole = el("div", folding ? "table folding" : "table", head, body);
  whole.style.setProperty("--columns", columns.map((column) => column.width).join(" "));

  /** @param {Row} row */
  const render = (row) => {
    const cells = columns.map((column) => {
      const value = column.value(row);
      const cell = el("div", "", column.cell?.(row) ?? (typeof value === "number" ? figure(value) : value));
      cell.dataset.title = column.title;
      return cell;
    });
    if (!folding) return el("div", "row", cells);
    const [summary, name] = [el("summary", "row", cells), folding.name(row)];
    const details = el("details", "", summary);
    const fill = () => details.childElementCount > 1 || details.append(el("div", "detail", folding.detail(row)));
    summary.addEventListener("click", () => {
      fill();
      remember("open", details.open ? "" : name);
    });
    details.open = medium.isPaper || rows.length === 1 || name === setting("open");
    if (details.open) fill();
    return details;
  };

  const buttons = columns.map(({ title }) => {
    const button = el("button", "", title);
    button.addEventListener("click", () => {
      remember("sort", setting("sort") === title ? `-${title}` : title);
      draw();
    });
    return button;
  });
  head.append(...buttons);

  function draw() {
    const [sort, sign] = [setting("sort").replace(/^-/, ""), setting("sort").startsWith("-") ? -1 : 1];
    const by = columns.find((column) => column.title === sort);
    for (const button of buttons) {
      button.ariaPressed = String(button.textContent === sort);
      button.dataset.order = button.textContent === sort ? (sign > 0 ? "▲" : "▼") : "";
    }
    const keyed = by && rows.map((row) => ({ row, key: by.value(row) }));
    keyed?.sort((a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)));
    const none = el("p", "empty", "Nothing here.");
    body.replaceChildren(rows.length ? paged(keyed?.map(({ row }) => row) ?? rows, render) : none);
  }
  draw();
  return whole;
}

/**
 * A choice that the address keeps.
 * @param {string} key
 * @param {[value: string, label: string][]} options
 * @param {() => void} changed
 */
export function choice(key, options, changed) {
  const select = Object.assign(el("select", ""), { ariaLabel: key, name: key });
  const isOffered = options.some(([value]) => value === setting(key));
  for (const [value, label] of isOffered ? options : [...options, [setting(key), setting(key)]]) {
    select.append(new Option(label, value));
  }
  select.value = setting(key);
  select.addEventListener("change", () => {
    remember(key, select.value);
    changed();
  });
  return select;
}

/**
 * Filters, and under them what `show` makes of the rows that pass.
 * @template Row
 * @param {object} list
 * @param {string} list.id
 * @param {Row[]} list.rows
 * @param {(row: Row) => string} list.text What a search looks through.
 * @param {Record<string, (row: Row) => string | string[]>} [list.facets]
 * @param {Record<string, [string, string][]>} [list.choices] Further settings that `show` reads.
 * @param {(rows: Row[]) => Node} list.show
 */
export function filtered({ id, rows, text, facets = {}, choices = {}, show }) {
  const [count, body] = [el("output", ""), el("div", "")];
  const search = Object.assign(el("input", ""), { type: "search", placeholder: "Filter  /", ariaLabel: "Filter" });
  /** @type {string[]} */
  const searched = [];

  function draw() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = Object.entries(facets).flatMap(([key, of]) => (setting(key) ? [{ of, value: setting(key) }] : []));
    const passing = rows.filter((row, position) => {
      if (words.length) searched[position] ??= text(row).toLowerCase();
      const has = words.every((word) => searched[position].includes(word));
      return has && chosen.every(({ of, value }) => [of(row)].flat().includes(value));
    });
    count.textContent = `${figure(passing.length)} of ${figure(rows.length)}`;
    body.replaceChildren(show(passing));
  }

  const selects = Object.entries(facets).flatMap(([key, of]) => {
    const values = [...new Set(rows.flatMap(of))].filter(Boolean).sort();
    /** @type {[string, string][]} */
    const options = values.map((value) => [value, value]);
    return values.length > 1 || setting(key) ? [choice(key, [["", `${key}: any`], ...options], draw)] : [];
  });
  search.value = setting(id);
  search.addEventListener("input", () => {
    remember(id, search.value);
    draw();
  });
  draw();
  const others = Object.entries(choices).map(([key, options]) => choice(key, options, draw));
  return el("div", "", el("div", "filters", search, selects, others, count), body);
}
