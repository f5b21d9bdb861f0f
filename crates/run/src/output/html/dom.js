/** @typedef {Node | string | false | undefined} Child */

/**
 * An element. A string among its children is always text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Child | Child[])[]} children
 */
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @param {string} href
 * @param {string} className
 * @param {(Child | Child[])[]} children
 */
export function link(href, className, ...children) {
  return Object.assign(el("a", className, ...children), { href });
}

/** @param {number} count */
export function figure(count) {
  return count.toLocaleString("en");
}

/**
 * Text with what stands between backticks as code.
 * @param {string} text
 */
export function prose(text) {
  return text.split("`").map((part, position) => (position % 2 ? el("code", "", part) : part));
}

/** @type {Map<string, string>} */
const TONES = new Map(
  Object.entries({
    good: ["admitted", "restricted", "pass", "lost", "removed"],
    bad: ["refused", "privileged", "error", "fail", "cluster-admin", "gained", "added"],
    warn: ["will not start", "baseline", "warning", "warn", "changed"],
    open: ["unknown", "note"],
  }).flatMap(([tone, words]) => words.map((word) => [word, tone])),
);

/**
 * The class that colours a verdict, a level or a severity.
 * @param {string} word
 */
export function tone(word) {
  return TONES.get(word) ?? "plain";
}

/** @param {string} word */
export function chip(word) {
  return word && el("span", `chip ${tone(word)}`, word);
}

/**
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export function card(title, ...children) {
  return el("section", "card", el("h3", "", title), ...children);
}

/**
 * The rows of each key, in the order of their first.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 */
export function grouped(rows, keyOf) {
  /** @type {Map<string, Row[]>} */
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    groups.get(key)?.push(row) ?? groups.set(key, [row]);
  }
  return groups;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => number} amount
 */
export function sum(rows, amount) {
  return rows.reduce((total, row) => total + amount(row), 0);
}

export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/**
 * The texts at these positions.
 * @param {number[]} positions
 * @returns {string[]}
 */
export function texts(positions) {
  return positions.map((position) => data.texts[position]);
}
