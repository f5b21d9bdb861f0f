import { el, figure, link, prose, sum, tone } from "./dom.js";

/** @typedef {{ label: string, count: number, href: string, tone?: string }} Part */

/** @param {Part} part */
const toneOf = (part) => part.tone ?? tone(part.label);

/**
 * Large figures that lead to what they count.
 * @param {Part[]} parts
 */
export function tiles(parts) {
  const all = parts.map((part) => {
    const className = `tile ${part.count ? toneOf(part) : "plain"}`;
    return link(part.href, className, el("strong", "", figure(part.count)), part.label);
  });
  return el("div", "tiles", all);
}

/**
 * A bar of parts, as long as their share of `scale`.
 * @param {Part[]} parts
 * @param {number} [scale]
 */
export function bar(parts, scale) {
  const shown = parts.filter((part) => part.count);
  const pieces = shown.map((part) => {
    const title = `${figure(part.count)} ${part.label}`;
    // The figure beside it leads to the same rows, and takes the keyboard.
    const piece = Object.assign(link(part.href, toneOf(part)), { title, ariaLabel: title, tabIndex: -1 });
    piece.style.flexGrow = String(part.count);
    return piece;
  });
  const whole = el("div", "bar", pieces);
  if (scale) whole.style.width = `${(100 * sum(parts, (part) => part.count)) / scale}%`;
  return whole;
}

/**
 * A bar for each name, all to one scale unless they show only shares.
 * @param {{ name: string, href: string, parts: Part[] }[]} rows
 */
export function bars(rows, { asShares = false } = {}) {
  const totals = rows.map((row) => sum(row.parts, (part) => part.count));
  const scale = asShares ? 0 : Math.max(...totals, 1);
  const cells = rows.flatMap((row, position) => [
    link(row.href, "", row.name),
    el("div", "", bar(row.parts, scale)),
    el("span", "amount", figure(totals[position])),
  ]);
  return rows.length ? el("div", "bars", cells) : el("p", "empty", "None.");
}

/** @param {[label: string, tone: string][]} entries */
export function legend(entries) {
  const keys = entries.map(([label, className]) => el("span", className, label));
  return el("div", "legend", keys);
}

/**
 * Counts by row and column. The fuller a cell, the darker.
 * @param {string} corner
 * @param {string[]} rows
 * @param {string[]} columns
 * @param {(row: string, column: string) => Omit<Part, "label">} cellOf
 */
export function matrix(corner, rows, columns, cellOf) {
  const cells = rows.map((row) => columns.map((column) => cellOf(row, column)));
  const most = Math.max(...cells.flat().map((cell) => cell.count), 1);
  const lines = rows.map((row, position) => {
    const counts = cells[position].map((cell) => {
      const filled = cell.count ? link(cell.href, cell.tone ?? "plain", figure(cell.count)) : el("span", "", "·");
      filled.style.setProperty("--fill", `${12 + (30 * cell.count) / most}%`);
      return el("td", "", filled);
    });
    return el("tr", "", el("th", "", row), counts);
  });
  const titles = [corner, ...columns].map((title) => el("th", "", title));
  return el("div", "scroll", el("table", "matrix", el("tr", "", titles), lines));
}

/** @typedef {{ name: string, summary: string, state: string }} Stop */

const MARKS = new Map(Object.entries({ pass: "✓", fail: "✕", warn: "!", unknown: "?", skipped: "–" }));

/**
 * Stops with arrows between them, in labelled stretches.
 * @param {Iterable<[string, Stop[]]>} stretches
 */
export function flow(stretches) {
  const all = [...stretches].map(([title, stops]) => {
    const nodes = stops.map(({ name, summary, state }) => {
      const mark = MARKS.has(state) && Object.assign(el("i", "", MARKS.get(state)), { ariaLabel: state, role: "img" });
      const className = `node ${tone(state)} ${state === "skipped" ? "skipped" : ""}`;
      return el("li", "", el("div", className, el("b", "", mark, name), el("span", "", prose(summary))));
    });
    return el("div", "stretch", title && el("h4", "", title), el("ol", "", nodes));
  });
  return el("div", "flow", all);
}

/** @typedef {{ name: string, summary: string, href: string, tone: string, children: Branch[] }} Branch */

/**
 * A tree whose arrows lead to its root.
 * @param {Branch} root
 */
export function tree(root) {
  /**
   * @param {Branch} branch
   * @returns {HTMLElement}
   */
  const draw = ({ name, summary, href, tone, children }) => {
    const node = link(href, `node ${tone}`, el("b", "", name), summary && el("span", "", prose(summary)));
    return el("li", "", node, children.length > 0 && el("ul", "", children.map(draw)));
  };
  return el("div", "scroll", el("ul", "tree", draw(root)));
}
