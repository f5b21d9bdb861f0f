// What an open row of the page of `check` shows.

import { address, setting } from "./address.js";
import { isError } from "./check_rows.js";
import { cure } from "./cure.js";
import { chip, data, el, grouped, link, prose, texts, tone } from "./dom.js";
import { paged } from "./paging.js";
import { flow } from "./pictures.js";

/** @typedef {import("./check_rows.js").Finding} Finding */
/** @typedef {import("./check_rows.js").Workload} Workload */

/** How many findings or pods an open row starts with. */
const FIRST_SHOWN = 10;

/**
 * A line of the input, with the part that matters marked.
 * @param {[number, number[]]} place
 * @param {number} position
 */
function source([line, parts], position) {
  const [file, label, before, marked, after] = texts(parts);
  const code = el("pre", "", el("span", "number", String(line)), el("code", "", before, el("mark", "", marked), after));
  const caption = el("figcaption", "", el("span", "place", `${file}:${line}`), el("span", "", prose(label)));
  return el("figure", position ? "source related" : "source", caption, Boolean(before + marked + after) && code);
}

/**
 * A name, with its file where the name alone is ambiguous.
 * @param {string} name
 * @param {string} from
 */
export function nameCell(name, from) {
  return [el("b", "", name), from && el("div", "place", from)];
}

/**
 * What a finding is about.
 * @param {Finding} finding
 */
function subjectLine({ object, namespace, from, workloads }) {
  const links = workloads.map((one) => link(address("workloads", { open: one.id }), "", one.name));
  const names = links.length ? links.flatMap((one) => [", ", one]).slice(1) : object;
  return el("p", "about", names, namespace && ` in ${namespace}`, from && `, from ${from}`);
}

/** @param {Finding[]} some */
export const findingCards = (some) => paged(some, findingCard, { first: FIRST_SHOWN, isVital: isError });

/** @param {Finding} finding */
function findingCard(finding) {
  const { severity, rule, message, help, command, notes, places } = finding;
  return el(
    "article",
    `finding ${tone(severity)}`,
    el("p", "title", chip(severity), el("span", "", prose(message)), link(address("findings", { rule }), "rule", rule)),
    subjectLine(finding),
    places.map(source),
    texts(notes).map((note) => el("p", "faint", prose(note))),
    help && cure(help, command),
  );
}

/** @param {Workload} workload */
export function path(workload) {
  const gates = workload.gates.map((position) => {
    const [cells, state, lines] = data.gates[position];
    const [row, name, summary] = texts(cells);
    return { row, name, summary, state, lines: texts(lines) };
  });
  const told = gates.filter((gate) => gate.lines.length);
  const reasons = told.flatMap(({ name, state, lines }) => {
    const said = lines.map((line) => el("p", "", prose(line)));
    return [el("dt", tone(state), name), el("dd", "", said)];
  });
  return el("div", "", flow(grouped(gates, (gate) => gate.row)), el("dl", "reasons", reasons));
}

/**
 * The pods that one row stands for. Those that the search names come first.
 * @param {Workload} workload
 */
export function podList({ pods }) {
  const words = setting("workloads").toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (/** @type {string} */ name) => words.filter((word) => name.includes(word)).length;
  const names = pods.split("\n").sort((a, b) => matches(b) - matches(a));
  const lines = paged(names, (name) => el("p", "", name), { first: FIRST_SHOWN });
  return el("dl", "reasons pods", el("dt", "plain", "Pods"), el("dd", "", lines));
}
