import { remember, setting } from "./address.js";
import { el, figure, sum } from "./dom.js";
import { medium, paged } from "./paging.js";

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

/**
 * Rows under titles that sort them. Each row may unfold.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {Folding<Row>} [folding]
 * @param {(row: Row) => boolean} [isVital] Whether a row is printed however long the list is.
 */
export function table(rows, columns, folding, isVital) {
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
    summary.classList.toggle("addressed", name === setting("open"));
    details.open = medium.isPaper || rows.length === 1 || name === setting("open");
    if (details.open) fill();
    return details;
  };

  const buttons = columns.map(({ title }) => {
    const button = el("button", "", title);
    button.addEventListener("click", () => {
      remember("open", "");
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
    const sorted = keyed?.map(({ row }) => row) ?? rows;
    const open = setting("open") ? sorted.findIndex((row) => folding?.name(row) === setting("open")) : 0;
    body.replaceChildren(rows.length ? paged(sorted, render, { including: Math.max(open, 0), isVital }) : none);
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
    remember("open", "");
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
 * @param {(row: Row) => number} [list.size] How many things a row stands for.
 * @param {(rows: Row[]) => Node} list.show
 */
export function filtered({ id, rows, text, facets = {}, choices = {}, size = () => 1, show }) {
  const [count, caption, body] = [el("output", ""), el("span", "chosen"), el("div", "")];
  const search = Object.assign(el("input", ""), { type: "search", placeholder: "Filter  /", ariaLabel: "Filter" });
  /** @type {string[]} */
  const searched = [];

  function draw() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = Object.entries(facets).flatMap(([key, of]) =>
      setting(key) ? [{ key, of, value: setting(key) }] : [],
    );
    const passing = rows.filter((row, position) => {
      if (words.length) searched[position] ??= text(row).toLowerCase();
      const has = words.every((word) => searched[position].includes(word));
      return has && chosen.every(({ of, value }) => [of(row)].flat().includes(value));
    });
    const amount = sum(passing, size);
    const inRows =
      amount === passing.length ? "" : `, in ${figure(passing.length)} row${passing.length > 1 ? "s" : ""}`;
    count.textContent = `${figure(amount)} of ${figure(sum(rows, size))}${inRows}`;
    const terms = [...words.map((word) => `“${word}”`), ...chosen.map(({ key, value }) => `${key}: ${value}`)];
    caption.textContent = terms.length ? `Filtered by ${terms.join(", ")}` : "";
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
    remember("open", "");
    remember(id, search.value);
    draw();
  });
  draw();
  const others = Object.entries(choices).map(([key, options]) => choice(key, options, draw));
  return el("div", "", el("div", "filters", search, selects, others, caption, count), body);
}
