import { address, setting } from "./address.js";
import { card, chip, data, el, figure, grouped, link, prose, sum, texts, tone } from "./dom.js";
import { filtered, paged, table } from "./list.js";
import { bar, bars, flow, legend, matrix, tiles } from "./pictures.js";
import { notes, start } from "./shell.js";

const VERDICTS = ["refused", "will not start", "unknown", "admitted"];
const SEVERITIES = ["error", "warning", "note"];
const LEVELS = ["privileged", "baseline", "restricted"];
/** How many rules or namespaces the overview draws. */
const LEADING = 10;

/** @param {[number[], number, number[]]} row */
function readWorkload([cells, replicas, gates]) {
  const [name, namespace, verdict, needs, enforced, policy, file] = texts(cells);
  /** @type {Finding[]} */
  const findings = [];
  return { name, namespace, verdict, needs, enforced, policy, file, replicas, gates, findings };
}

/** @typedef {ReturnType<typeof readWorkload>} Workload */
/**
 * @typedef {Record<"severity" | "rule" | "object" | "namespace" | "message" | "help", string>
 *   & { notes: number[], places: [number, number[]][], workload?: Workload }} Finding
 */

/** @type {Workload[]} */
const workloads = data.workloads.map(readWorkload);

/**
 * @param {[number[], number[], [number, number[]][], number | null]} row
 * @returns {Finding}
 */
function readFinding([cells, notes, places, position]) {
  const [severity, rule, object, namespace, message, help] = texts(cells);
  const workload = position === null ? undefined : workloads[position];
  return { severity, rule, object: workload?.name ?? object, namespace, message, help, notes, places, workload };
}

/** @param {Finding} finding */
const gravity = (finding) => SEVERITIES.indexOf(finding.severity);
/** @param {Workload} workload */
const trouble = (workload) => VERDICTS.indexOf(workload.verdict);
/** @param {Workload[]} some */
const replicas = (some) => sum(some, (workload) => workload.replicas);

/** @type {Finding[]} */
const findings = data.findings.map(readFinding);
findings.sort((a, b) => gravity(a) - gravity(b));
for (const finding of findings) finding.workload?.findings.push(finding);
workloads.sort((a, b) => trouble(a) - trouble(b) || b.findings.length - a.findings.length);

const namespaces = [...grouped(workloads, (workload) => workload.namespace)].map(([name, own]) => {
  const needing = LEVELS.map((level) => replicas(own.filter((workload) => workload.needs === level)));
  const refused = replicas(own.filter((workload) => workload.verdict === "refused"));
  const enforced = own.find((workload) => workload.enforced !== "exempt")?.enforced ?? "exempt";
  return { name, enforced, possible: LEVELS[needing.findIndex(Boolean)], needing, refused, size: replicas(own) };
});
namespaces.sort((a, b) => b.size - a.size);
/** @typedef {(typeof namespaces)[number]} Namespace */

/** @param {Namespace} namespace */
function levelParts({ name, needing }) {
  const href = (/** @type {string} */ needs) => address("workloads", { namespace: name, needs });
  return LEVELS.map((label, position) => ({ label, count: needing[position], href: href(label) })).reverse();
}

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

/** @param {Finding} finding */
function findingCard({ severity, rule, message, help, notes, places }) {
  return el(
    "article",
    `finding ${tone(severity)}`,
    el("p", "title", chip(severity), el("span", "", prose(message)), link(address("findings", { rule }), "rule", rule)),
    places.map(source),
    texts(notes).map((note) => el("p", "faint", prose(note))),
    help && el("p", "cure", el("b", "", "Cure"), el("span", "", prose(help))),
  );
}

/** @param {Workload} workload */
function path(workload) {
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

/** @param {Finding[]} some */
function severities(some) {
  const groups = [...grouped(some, (finding) => finding.severity)];
  return groups.map(([severity, own]) =>
    el("span", `chip ${tone(severity)}`, `${figure(own.length)} ${severity}${own.length > 1 ? "s" : ""}`),
  );
}

function overview() {
  const verdicts = VERDICTS.toReversed().map((verdict) => {
    const count = replicas(workloads.filter((workload) => workload.verdict === verdict));
    return { label: verdict, count, href: address("workloads", { verdict }) };
  });
  const rules = [...grouped(findings, (finding) => finding.rule)].map(([rule, own]) => {
    const groups = [...grouped(own, (finding) => finding.severity)];
    const href = (/** @type {string} */ severity) => address("findings", { rule, severity });
    const parts = groups.map(([label, alike]) => ({ label, count: alike.length, href: href(label) }));
    return { name: rule, href: address("findings", { rule }), parts, rank: gravity(own[0]), count: own.length };
  });
  rules.sort((a, b) => a.rank - b.rank || b.count - a.count);
  const enforced = [...LEVELS, "exempt"].filter(
    (level) => level !== "exempt" || namespaces.some((one) => one.enforced === level),
  );
  const levels = matrix("could enforce →\nenforces ↓", enforced, LEVELS, (enforces, could) => ({
    count: namespaces.filter((one) => one.enforced === enforces && one.possible === could).length,
    href: address("namespaces", { enforces, could }),
    tone: ["bad", "good", "open"][Math.sign(LEVELS.indexOf(could) - LEVELS.indexOf(enforces)) + 1],
  }));
  const largest = namespaces.slice(0, LEADING).map((one) => {
    return { name: one.name, href: address("workloads", { namespace: one.name }), parts: levelParts(one) };
  });
  const keys = (/** @type {string[]} */ words) => legend(words.map((word) => [word, tone(word)]));
  const more = (/** @type {unknown[]} */ all, /** @type {string} */ view) =>
    all.length > LEADING && link(address(view), "faint", `and ${figure(all.length - LEADING)} more`);
  const meaning = legend([
    ["could be stricter", "open"],
    ["as strict as it can be", "good"],
    ["stricter than its workloads", "bad"],
  ]);
  return el(
    "div",
    "",
    card("Verdicts on workloads", tiles(verdicts), bar(verdicts)),
    el(
      "div",
      "cards",
      card("Namespaces against their levels", levels, meaning),
      card(
        "The level that workloads need",
        bars(largest, { asShares: true }),
        keys(LEVELS.toReversed()),
        more(namespaces, "namespaces"),
      ),
    ),
    card(
      "Findings by rule",
      bars(rules.slice(0, LEADING)),
      rules.length > 0 && keys(SEVERITIES),
      more(rules, "findings"),
    ),
    notes(),
  );
}

function workloadList() {
  /** @type {import("./list.js").Column<Workload>[]} */
  const columns = [
    { title: "Workload", width: "3fr", value: (one) => one.name, cell: (one) => el("b", "", one.name) },
    { title: "Namespace", width: "1.5fr", value: (one) => one.namespace },
    { title: "Verdict", width: "6.8rem", value: trouble, cell: (one) => chip(one.verdict) },
    { title: "Needs", width: "5.2rem", value: (one) => LEVELS.indexOf(one.needs), cell: (one) => one.needs },
    { title: "Enforced", width: "5.2rem", value: (one) => LEVELS.indexOf(one.enforced), cell: (one) => one.enforced },
    {
      title: "Findings",
      width: "2.4fr",
      value: (one) => -one.findings.length,
      cell: (one) => severities(one.findings),
    },
  ];
  if (workloads.some((one) => one.policy))
    columns.splice(5, 0, { title: "Policy", width: "1fr", value: (one) => one.policy });
  return filtered({
    id: "workloads",
    rows: workloads,
    text: (one) => [one.name, one.namespace, one.verdict, one.policy, one.file].join(" "),
    facets: {
      verdict: (one) => one.verdict,
      namespace: (one) => one.namespace,
      needs: (one) => one.needs,
      policy: (one) => one.policy,
    },
    show: (rows) =>
      table(rows, columns, {
        name: (one) => `${one.namespace}/${one.name}`,
        detail: (one) =>
          el("div", "", el("p", "place", one.file), path(one), paged(one.findings, findingCard, LEADING)),
      }),
  });
}

/** @param {Finding[]} rows */
function byRule(rows) {
  const groups = [...grouped(rows, (finding) => finding.rule).values()];
  /** @param {Finding[]} own */
  const detail = (own) => {
    /** @type {string} */
    const explanation = data.rules[own[0].rule][1];
    const paragraphs = explanation.split("\n\n").map((paragraph) => el("p", "faint", prose(paragraph)));
    return el("div", "", paged(own, findingCard, LEADING), el("div", "explanation", paragraphs));
  };
  const summary = (/** @type {Finding[]} */ own) => data.rules[own[0].rule][0];
  return table(
    groups,
    [
      { title: "Rule", width: "1fr", value: (own) => own[0].rule, cell: (own) => el("b", "", own[0].rule) },
      { title: "Summary", width: "2.5fr", value: summary, cell: (own) => prose(summary(own)) },
      { title: "Findings", width: "1fr", value: (own) => -own.length, cell: severities },
    ],
    { name: (own) => own[0].rule, detail },
  );
}

/** @param {Finding[]} rows */
function byWorkload(rows) {
  const name = (/** @type {Finding} */ finding) => `${finding.namespace}/${finding.object}`;
  const rules = (/** @type {Finding[]} */ own) => [...new Set(own.map((finding) => finding.rule))].join(", ");
  return table(
    [...grouped(rows, name).values()],
    [
      { title: "Object", width: "2fr", value: (own) => own[0].object, cell: (own) => el("b", "", own[0].object) },
      { title: "Namespace", width: "1fr", value: (own) => own[0].namespace },
      { title: "Rules", width: "2fr", value: rules },
      { title: "Findings", width: "1.2fr", value: (own) => -own.length, cell: severities },
    ],
    {
      name: (own) => name(own[0]),
      detail: (own) => el("div", "", own[0].workload && path(own[0].workload), paged(own, findingCard, LEADING)),
    },
  );
}

function findingList() {
  const file = (/** @type {Finding} */ one) => data.texts[one.places[0][1][0]];
  return filtered({
    id: "findings",
    rows: findings,
    text: (one) => [one.severity, one.rule, one.object, one.namespace, one.message, file(one)].join(" "),
    facets: { severity: (one) => one.severity, rule: (one) => one.rule, namespace: (one) => one.namespace },
    choices: {
      by: [
        ["", "by rule"],
        ["workload", "by workload"],
      ],
    },
    show: (rows) => (setting("by") ? byWorkload(rows) : byRule(rows)),
  });
}

function namespaceList() {
  const open = (/** @type {Namespace} */ one) => link(address("workloads", { namespace: one.name }), "", one.name);
  /** @type {import("./list.js").Column<Namespace>[]} */
  const columns = [
    { title: "Namespace", width: "2fr", value: (one) => one.name, cell: open },
    {
      title: "Enforces",
      width: "1fr",
      value: (one) => LEVELS.indexOf(one.enforced),
      cell: (one) => chip(one.enforced),
    },
    {
      title: "Could enforce",
      width: "1fr",
      value: (one) => LEVELS.indexOf(one.possible),
      cell: (one) => chip(one.possible),
    },
    { title: "Levels needed", width: "2fr", value: (one) => -one.needing[0], cell: (one) => bar(levelParts(one)) },
    { title: "Workloads", width: "5.2rem", value: (one) => one.size },
    { title: "Refused", width: "5rem", value: (one) => one.refused },
  ];
  return filtered({
    id: "namespaces",
    rows: namespaces,
    text: (one) => one.name,
    facets: { enforces: (one) => one.enforced, could: (one) => one.possible },
    show: (rows) => table(rows, columns),
  });
}

/** @param {{ id: string, title: string, columns: string[], rows: (string | number)[][] }} plain */
function plainView({ id, title, columns, rows }) {
  /** @type {import("./list.js").Column<(string | number)[]>[]} */
  const cells = columns.map((title, at) => ({ title, width: "1fr", value: (row) => String(row[at] ?? "") }));
  const draw = () => filtered({ id, rows, text: (row) => row.join(" "), show: (passing) => table(passing, cells) });
  return rows.length ? [{ id, title, count: rows.length, draw }] : [];
}

start("check", `${data.platform}; ${data.total}`, [
  { id: "overview", title: "Overview", draw: overview },
  { id: "findings", title: "Findings", count: findings.length, draw: findingList },
  { id: "workloads", title: "Workloads", count: replicas(workloads), draw: workloadList },
  { id: "namespaces", title: "Namespaces", count: namespaces.length, draw: namespaceList },
  ...data.tables.flatMap(plainView),
]);
