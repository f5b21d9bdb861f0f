/** @typedef {string | number | null} Cell */
/** @typedef {{ id: string, title: string, columns: string[], rows: Cell[][] }} Table */

const FIRST_ROWS = 15;
const MORE_ROWS = 200;
const COLOURED = new Set(["error", "warning", "privileged", "baseline", "restricted"]);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {Cell} [text]
 */
function add(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = String(text ?? "");
  return element;
}

/**
 * A table with its own filter, which the address can preset: `#findings=error shop`.
 * @param {Table} table
 */
function show({ id, title, columns, rows }) {
  const section = Object.assign(add(document.body, "section"), { id });
  const header = add(section, "header");
  add(header, "h2", title);
  const count = add(header, "output");
  const filter = Object.assign(add(header, "input"), { type: "search", placeholder: "Filter", ariaLabel: title });
  const grid = add(section, "table");
  const head = add(add(grid, "thead"), "tr");
  for (const column of columns) add(head, "th", column);
  const body = add(grid, "tbody");
  const more = add(section, "button", "Show more");

  /** @type {string[] | undefined} */
  let texts;
  let matching = rows;

  /** @param {number} wanted */
  function extend(wanted) {
    for (const row of matching.slice(body.rows.length, body.rows.length + wanted)) {
      const line = add(body, "tr");
      for (const cell of row) add(line, "td", cell).className = COLOURED.has(String(cell)) ? String(cell) : "";
    }
    more.hidden = body.rows.length === matching.length;
  }

  function search() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    /** @param {number} position */
    const textOf = (position) => {
      texts ??= rows.map((row) => row.join(" ").toLowerCase());
      return texts[position];
    };
    matching = rows.filter((_, position) => words.every((word) => textOf(position).includes(word)));
    count.textContent = `${matching.length} of ${rows.length}`;
    body.replaceChildren();
    extend(FIRST_ROWS);
  }

  filter.value = new URLSearchParams(location.hash.slice(1)).get(id) ?? "";
  filter.addEventListener("input", search);
  more.addEventListener("click", () => extend(MORE_ROWS));
  search();
}

/** @type {{ total: string, tables: Table[] }} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
add(document.body, "p", data.total);
data.tables.forEach(show);
