import { el, figure } from "./dom.js";

const ROWS = 50;
const PRINTED_ROWS = 300;

export const medium = { isPaper: false };

/**
 * Paper has no buttons: it gets many rows, every vital one, and a word on the rest.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => HTMLElement} render
 * @param {(row: Row) => boolean} isVital
 */
function printed(rows, render, isVital) {
  const kept = rows.filter((row, position) => position < PRINTED_ROWS || isVital(row));
  const rest = rows.length - kept.length;
  const omission = rest > 0 && el("p", "omitted", `${figure(rest)} more are not printed. A filter narrows the list.`);
  return el("div", "", el("div", "paged", kept.map(render)), omission);
}

/**
 * Some of `rows`, and buttons for those before and after.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => HTMLElement} render
 * @param {object} [options]
 * @param {number} [options.first] How many it starts with.
 * @param {number} [options.including] The position of a row that is among them.
 * @param {(row: Row) => boolean} [options.isVital] Whether a row is printed however long the list is.
 */
export function paged(rows, render, { first = ROWS, including = 0, isVital = () => false } = {}) {
  if (medium.isPaper) return printed(rows, render, isVital);
  let from = including - (including % first);
  let to = Math.min(from + first, rows.length);
  const body = el("div", "paged", rows.slice(from, to).map(render));
  const [earlier, later] = [el("button", "more"), el("button", "more")];

  function label() {
    Object.assign(earlier, { textContent: `${figure(from)} before`, hidden: from === 0 });
    Object.assign(later, { textContent: `${figure(rows.length - to)} more`, hidden: to === rows.length });
  }

  /**
   * The button moves away or goes, so the keyboard goes on from the nearest new row.
   * @param {HTMLElement} row
   */
  function goOnFrom(row) {
    label();
    (row.querySelector("summary") ?? Object.assign(row, { tabIndex: -1 })).focus();
  }

  earlier.addEventListener("click", () => {
    const added = rows.slice(Math.max(from - 4 * ROWS, 0), from).map(render);
    from -= added.length;
    body.prepend(...added);
    goOnFrom(added[added.length - 1]);
  });
  later.addEventListener("click", () => {
    const added = rows.slice(to, to + 4 * ROWS).map(render);
    to += added.length;
    body.append(...added);
    goOnFrom(added[0]);
  });
  label();
  return el("div", "", from > 0 && earlier, body, later);
}
