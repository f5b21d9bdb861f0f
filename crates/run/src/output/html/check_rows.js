// The rows that `check.rs` writes, linked to each other.

import { data, grouped, sum, texts } from "./dom.js";

export const VERDICTS = ["refused", "will not start", "unknown", "admitted"];
export const SEVERITIES = ["error", "warning", "note"];
export const LEVELS = ["privileged", "baseline", "restricted"];
export const LEFT_ALONE = "left alone";

/** @param {[number[], number, number[], string]} row */
function readWorkload([cells, replicas, gates, pods]) {
  const [name, namespace, verdict, needs, enforced, policy, file, request, operator] = texts(cells);
  /** @type {Finding[]} */
  const findings = [];
  // `id` is its name in an address, and `from` its file where another workload has the same name.
  const identity = { id: `${namespace}/${name}`, name, namespace, file, from: "" };
  return { ...identity, verdict, needs, enforced, policy, request, operator, replicas, gates, pods, findings };
}

/** @typedef {ReturnType<typeof readWorkload>} Workload */
/**
 * @typedef {Record<"severity" | "rule" | "object" | "namespace" | "message" | "help" | "id" | "file" | "from", string>
 *   & { command: string, notes: number[], places: [number, number[]][], workloads: Workload[] }} Finding
 */

/** @type {Workload[]} */
export const workloads = data.workloads.map(readWorkload);
for (const namesakes of grouped(workloads, (one) => one.id).values()) {
  if (namesakes.length === 1) continue;
  for (const [file, same] of grouped(namesakes, (one) => one.file)) {
    for (const [position, one] of same.entries()) {
      one.from = same.length > 1 ? `${file} (${position + 1})` : file;
      one.id += ` in ${one.from}`;
    }
  }
}

/**
 * @param {[number[], number[], [number, number[]][], number[]]} row
 * @returns {Finding}
 */
function readFinding([cells, notes, places, positions]) {
  const [severity, rule, name, namespace, message, help, command, file] = texts(cells);
  const own = positions.map((position) => workloads[position]);
  const { id, name: object, from } = own.length === 1 ? own[0] : { id: `${namespace}/${name}`, name, from: "" };
  return { severity, rule, id, object, namespace, file, from, message, help, command, notes, places, workloads: own };
}

/** @param {Finding} finding */
export const isError = (finding) => finding.severity === "error";
/** @param {Finding} finding */
export const gravity = (finding) => SEVERITIES.indexOf(finding.severity);
/** @param {Workload} workload */
export const trouble = (workload) => VERDICTS.indexOf(workload.verdict);
/** @param {Workload[]} some */
export const replicas = (some) => sum(some, (workload) => workload.replicas);

/** @type {Finding[]} */
export const findings = data.findings.map(readFinding);
findings.sort((a, b) => gravity(a) - gravity(b));
for (const finding of findings) for (const workload of finding.workloads) workload.findings.push(finding);
for (const namesakes of grouped(findings, (one) => one.id).values()) {
  if (namesakes.every((one) => one.file === namesakes[0].file)) continue;
  for (const one of namesakes) Object.assign(one, { id: `${one.id} in ${one.file}`, from: one.file });
}
workloads.sort((a, b) => trouble(a) - trouble(b) || b.findings.length - a.findings.length);

/** @typedef {{ id: string, title: string, columns: string[], rows: number[][] }} PlainTable */

/**
 * @param {string} id
 * @returns {number[][]}
 */
export const rowsOf = (id) => data.tables.find((/** @type {PlainTable} */ one) => one.id === id).rows;
/** What is not judged, by the namespace that it deploys into. That is empty if it may be any. */
export const unjudgedIn = grouped(rowsOf("unjudged"), (row) => data.texts[row[1]]);
const workloadsIn = grouped(workloads, (workload) => workload.namespace);

/** @param {string[]} cells */
function readNamespace([name, enforced, possible, leftAlone]) {
  const own = workloadsIn.get(name) ?? [];
  const needing = LEVELS.map((level) => replicas(own.filter((workload) => workload.needs === level)));
  const refused = replicas(own.filter((workload) => workload.verdict === "refused"));
  const unjudged = unjudgedIn.get(name)?.length ?? 0;
  // `migrate labels` proposes nothing for the platform's own namespaces, so they are no work to be done.
  const could = leftAlone && LEVELS.indexOf(possible) > LEVELS.indexOf(enforced) ? LEFT_ALONE : possible;
  return { name, enforced, possible, could, leftAlone, needing, refused, unjudged, size: replicas(own) };
}

/** @type {ReturnType<typeof readNamespace>[]} */
export const namespaces = data.namespaces.map(texts).map(readNamespace);
const knownNamespaces = new Set(namespaces.map((one) => one.name));
for (const name of unjudgedIn.keys()) {
  if (name && !knownNamespaces.has(name)) namespaces.push(readNamespace([name, "unknown", "unknown", ""]));
}
namespaces.sort((a, b) => b.size - a.size);
/** @typedef {(typeof namespaces)[number]} Namespace */
