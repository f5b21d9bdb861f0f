import { address, setting } from "./address.js";
import { findingCards, nameCell, path, podList } from "./check_details.js";
import {
  findings,
  gravity,
  isError,
  LEFT_ALONE,
  LEVELS,
  namespaces,
  replicas,
  rowsOf,
  SEVERITIES,
  trouble,
  unjudgedIn,
  VERDICTS,
  workloads,
} from "./check_rows.js";
import { card, chip, data, el, figure, grouped, link, prose, texts, tone } from "./dom.js";
import { filtered, table } from "./list.js";
import { bar, bars, legend, matrix, tiles } from "./pictures.js";
import { notes, start } from "./shell.js";

/** @typedef {import("./check_rows.js").Finding} Finding */
/** @typedef {import("./check_rows.js").Namespace} Namespace */
/** @typedef {import("./check_rows.js").PlainTable} PlainTable */
/** @typedef {import("./check_rows.js").Workload} Workload */

/** How many rules or namespaces the overview draws. */
const LEADING = 10;

/** @param {Namespace} namespace */
function levelParts({ name, needing }) {
  const href = (/** @type {string} */ needs) => address("workloads", { namespace: name, needs });
  return LEVELS.map((label, position) => ({ label, count: needing[position], href: href(label) })).reverse();
}

/** What the verdicts on workloads do not show. */
function otherTiles() {
  const some = (/** @type {(one: Workload) => unknown} */ test) => replicas(workloads.filter(test));
  const all = [
    {
      label: "refused by the API server",
      count: rowsOf("refused").length,
      href: address("refused"),
      tone: "bad",
    },
    { label: "not judged, or only in part", count: rowsOf("unjudged").length, href: address("unjudged"), tone: "warn" },
    { label: "removed", count: rowsOf("removed").length, href: address("removed"), tone: "warn" },
    {
      label: "judged as an update",
      count: some((one) => one.request === "update"),
      href: address("workloads", { request: "update" }),
    },
    {
      label: "made by an operator",
      count: some((one) => one.operator),
      href: address("workloads", { maker: "an operator" }),
    },
  ].filter((tile) => tile.count);
  return all.length > 0 && card("Also in this report", tiles(all));
}

/** Why "could enforce" may promise too much. */
function levelCaveats() {
  const [marked, anywhere] = [namespaces.filter((one) => one.unjudged).length, unjudgedIn.get("")?.length];
  const caveat = (/** @type {string} */ href, /** @type {string} */ text) => el("p", "caveat", link(href, "", text));
  return [
    marked > 0 &&
      caveat(
        address("namespaces", { judged: "in part" }),
        `Something is not judged in ${figure(marked)} namespace${marked > 1 ? "s" : ""}, and may need a lower level.`,
      ),
    Boolean(anywhere) &&
      caveat(
        address("unjudged"),
        "Something that is not judged may deploy into any namespace, and need a lower level.",
      ),
  ];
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
  const alone = namespaces.filter((one) => one.could === LEFT_ALONE).length;
  const leftOut =
    alone > 0 &&
    link(
      address("namespaces", { could: LEFT_ALONE }),
      "faint",
      `and ${figure(alone)} left alone, such as the platform's own`,
    );
  const levels = matrix("could enforce →\nenforces ↓", LEVELS, LEVELS, (enforces, could) => ({
    count: namespaces.filter((one) => one.enforced === enforces && one.could === could).length,
    href: address("namespaces", { enforces, could }),
    tone: ["bad", "good", "open"][Math.sign(LEVELS.indexOf(could) - LEVELS.indexOf(enforces)) + 1],
  }));
  const inhabited = namespaces.filter((one) => one.size);
  const largest = inhabited.slice(0, LEADING).map((one) => {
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
    otherTiles(),
    el(
      "div",
      "cards",
      card("Namespaces against their levels", levels, meaning, leftOut, levelCaveats()),
      card(
        "The level that workloads need",
        bars(largest, { asShares: true }),
        keys(LEVELS.toReversed()),
        more(inhabited, "namespaces"),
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
    { title: "Workload", width: "3fr", value: (one) => one.name, cell: (one) => nameCell(one.name, one.from) },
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
  if (workloads.some((one) => one.request === "update"))
    columns.splice(5, 0, { title: "Request", width: "4.2rem", value: (one) => one.request });
  if (workloads.some((one) => one.policy))
    columns.splice(5, 0, { title: "Policy", width: "minmax(7rem, 1fr)", value: (one) => one.policy });
  return filtered({
    id: "workloads",
    rows: workloads,
    text: (one) => [one.name, one.namespace, one.verdict, one.policy, one.file, one.pods].join(" "),
    size: (one) => one.replicas,
    facets: {
      verdict: (one) => one.verdict,
      namespace: (one) => one.namespace,
      needs: (one) => one.needs,
      policy: (one) => one.policy,
      request: (one) => one.request,
      maker: (one) => (one.operator ? "an operator" : "no operator"),
    },
    show: (rows) =>
      table(rows, columns, {
        name: (one) => one.id,
        detail: (one) =>
          el("div", "", el("p", "place", one.file), path(one), findingCards(one.findings), one.pods && podList(one)),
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
    return el("div", "", findingCards(own), el("div", "explanation", paragraphs));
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
    (own) => own.some(isError),
  );
}

/** @param {Finding[]} rows */
function byWorkload(rows) {
  const rules = (/** @type {Finding[]} */ own) => [...new Set(own.map((finding) => finding.rule))].join(", ");
  return table(
    [...grouped(rows, (finding) => finding.id).values()],
    [
      {
        title: "Object",
        width: "2fr",
        value: (own) => own[0].object,
        cell: (own) => nameCell(own[0].object, own[0].from),
      },
      { title: "Namespace", width: "1fr", value: (own) => own[0].namespace },
      { title: "Rules", width: "2fr", value: rules },
      { title: "Findings", width: "1.2fr", value: (own) => -own.length, cell: severities },
    ],
    {
      name: (own) => own[0].id,
      detail: (own) => el("div", "", own[0].workloads.length === 1 && path(own[0].workloads[0]), findingCards(own)),
    },
    (own) => own.some(isError),
  );
}

function findingList() {
  const file = (/** @type {Finding} */ one) => data.texts[one.places[0][1][0]];
  return filtered({
    id: "findings",
    rows: findings,
    text: (one) =>
      [
        one.severity,
        one.rule,
        one.object,
        one.namespace,
        one.message,
        file(one),
        one.from,
        ...one.workloads.map(({ pods }) => pods),
      ].join(" "),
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
      width: "2fr",
      value: (one) => LEVELS.indexOf(one.possible),
      cell: (one) => [
        chip(one.possible),
        one.unjudged > 0 &&
          link(address("unjudged", { namespace: one.name }), "chip warn", `${figure(one.unjudged)} not judged`),
        one.leftAlone && el("div", "faint", `left alone: ${one.leftAlone}`),
      ],
    },
    { title: "Levels needed", width: "2fr", value: (one) => -one.needing[0], cell: (one) => bar(levelParts(one)) },
    { title: "Workloads", width: "5.2rem", value: (one) => one.size },
    { title: "Refused", width: "5rem", value: (one) => one.refused },
  ];
  return filtered({
    id: "namespaces",
    rows: namespaces,
    text: (one) => one.name,
    facets: {
      enforces: (one) => one.enforced,
      could: (one) => one.could,
      judged: (one) => (one.unjudged ? "in part" : "wholly"),
    },
    show: (rows) => el("div", "", table(rows, columns), levelCaveats()),
  });
}

/** @param {PlainTable} plain */
function plainView({ id, title, columns, rows }) {
  /** @type {import("./list.js").Column<number[]>[]} */
  const cells = columns.map((title, at) => {
    const value = (/** @type {number[]} */ row) => data.texts[row[at]];
    return title === "Why"
      ? { title, width: "3fr", value, cell: (row) => prose(value(row)) }
      : { title, width: title === "Request" ? "4.2rem" : "1fr", value };
  });
  const draw = () =>
    filtered({
      id,
      rows,
      text: (row) => texts(row).join(" "),
      facets: { namespace: (row) => data.texts[row[columns.indexOf("Namespace")]] },
      show: (passing) => table(passing, cells),
    });
  return rows.length ? [{ id, title, count: rows.length, draw }] : [];
}

start("check", `${data.platform}; ${data.total}`, [
  { id: "overview", title: "Overview", draw: overview },
  { id: "findings", title: "Findings", count: findings.length, draw: findingList },
  { id: "workloads", title: "Workloads", count: replicas(workloads), draw: workloadList },
  { id: "namespaces", title: "Namespaces", count: namespaces.length, draw: namespaceList },
  ...data.tables.flatMap(plainView),
]);
