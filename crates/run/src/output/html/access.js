import { address, setting } from "./address.js";
import { card, chip, data, el, figure, grouped, link, prose, texts } from "./dom.js";
import { filtered, table } from "./list.js";
import { paged } from "./paging.js";
import { bars, flow, legend, matrix, tiles, tree } from "./pictures.js";
import { notes, start } from "./shell.js";

const ADMIN = "cluster-admin";
const RISKS = [ADMIN, "read-secrets", "privileged-pods", "exec", "impersonate", "change-admission", "reach-nodes"];
const MEMBER = "is a member of";
const EVERYWHERE = "*";
/** How many namespaces the overview draws, and how many reasons a subject starts with. */
const LEADING = 10;
/** How much of the tree of paths is drawn. */
const [SIBLINGS, BRANCHES, DEPTH] = [6, 40, 16];

/** @param {[number[], number[][], number[][]]} row */
function readSubject([cells, exposures, lists]) {
  const [title, kind, namespace, change] = texts(cells);
  const risks = exposures.map((row) => ({ risk: data.texts[row[0]], scope: data.texts[row[1]], row }));
  const [bindings, workloads, members, gained, lost] = lists.map(texts);
  return { title, kind, namespace, change, risks, bindings, workloads, members, gained, lost };
}

/** @param {number[]} row */
function readStep(row) {
  const [holder, becomes, means, reason, place] = texts(row);
  return { holder, becomes, means, reason, place };
}

/** @param {number[]} row */
function readUnused(row) {
  const [reason, object, namespace, message, place, ...rules] = texts(row);
  return { reason, object, namespace, message, place, rules };
}

/** @typedef {ReturnType<typeof readSubject>} Subject */
/** @typedef {ReturnType<typeof readStep>} Step */

/** @type {Subject[]} */
const subjects = data.subjects.map(readSubject);
/** @type {Step[]} */
const steps = data.steps.map(readStep);
/** @type {ReturnType<typeof readUnused>[]} */
const unused = data.unused.map(readUnused);
const stepOf = new Map(steps.map((step) => [step.holder, step]));

/** @param {Subject} subject */
const isAdmin = (subject) => subject.risks.some(({ risk }) => risk === ADMIN);

/**
 * Being in a group is a step too, for whoever has none of its own.
 * @param {string} holder
 * @param {string | undefined} group
 */
function addMembership(holder, group) {
  if (stepOf.has(holder)) return;
  // The binding of the group may be only a fact, and then the group is not on this page.
  const means = group ? MEMBER : "through one of its groups";
  const step = { holder, becomes: group ?? "", means, reason: "", place: "" };
  steps.push(step);
  stepOf.set(holder, step);
}

for (const { title, namespace, members } of subjects.filter(isAdmin)) {
  const ofAccounts = namespace ? [`system:serviceaccounts:${namespace}`, "system:serviceaccounts"] : [];
  const groups = [...ofAccounts, "system:authenticated"].map((name) => `Group ${name}`);
  addMembership(
    title,
    groups.find((group) => stepOf.has(group)),
  );
  for (const member of members) addMembership(`User ${member}`, title);
}
const stepsTo = grouped(steps, (step) => step.becomes);
const listed = new Set(subjects.map((subject) => subject.title));

/** @param {string} title */
const addressOf = (title) => address("subjects", { subjects: title, open: title });

/** Everyone's way to cluster-admin. The longest ways are the least known, and so come first. */
function paths() {
  let budget = BRANCHES;
  /**
   * @param {string} target
   * @param {number} depth
   * @returns {import("./pictures.js").Branch[]}
   */
  const branches = (target, depth) => {
    const borrowers = (/** @type {Step} */ step) => stepsTo.get(step.holder)?.length ?? 0;
    const all = (stepsTo.get(target) ?? []).toSorted((a, b) => borrowers(b) - borrowers(a));
    const drawn = all.slice(0, depth < DEPTH ? Math.min(depth ? SIBLINGS : 2 * SIBLINGS, Math.max(budget, 0)) : 0);
    budget -= drawn.length;
    const rest = { name: `${figure(all.length - drawn.length)} more`, summary: "", tone: "skipped", children: [] };
    const everyone = address("subjects", { risk: ADMIN });
    return drawn
      .map(({ holder, means }) => ({
        name: holder,
        summary: target ? `${means} that ${means === MEMBER ? "group" : "one"}` : means,
        href: listed.has(holder) ? addressOf(holder) : means === MEMBER ? addressOf(target) : everyone,
        tone: listed.has(holder) ? (target ? "warn" : "bad") : "plain",
        children: branches(holder, depth + 1),
      }))
      .concat(
        all.length > drawn.length
          ? [{ ...rest, href: all.at(-1)?.means === MEMBER ? addressOf(target) : everyone }]
          : [],
      );
  };
  const root = { name: ADMIN, summary: "", href: address("subjects", { risk: ADMIN }), tone: "bad goal" };
  return steps.length ? tree({ ...root, children: branches("", 0) }) : el("p", "empty", "Nobody under review has one.");
}

function overview() {
  const having = (/** @type {(one: Subject["risks"][number]) => boolean} */ test) =>
    subjects.filter((subject) => subject.risks.some(test)).length;
  const figures = tiles([
    { label: data.isOfChange ? "subjects changed" : "subjects", count: subjects.length, href: address("subjects") },
    { label: "with a risk", count: having(() => true), href: address("subjects", { risk: "some" }), tone: "warn" },
    {
      label: "are or can become cluster-admin",
      count: having((one) => one.risk === ADMIN),
      href: address("subjects", { risk: ADMIN }),
      tone: "bad",
    },
    { label: "unused", count: unused.length, href: address("unused"), tone: "open" },
  ]);
  const risks = RISKS.map((risk) => {
    const [href, all] = [address("subjects", { risk }), having((one) => one.risk === risk)];
    const wide = having((one) => one.risk === risk && one.scope === EVERYWHERE);
    const parts = [
      { label: "everywhere", count: wide, href: address("subjects", { risk, where: EVERYWHERE }), tone: "bad" },
      { label: "in some namespaces", count: all - wide, href, tone: "warn" },
    ];
    return { name: risk, href, parts };
  });
  const local = subjects.flatMap((subject) => subject.risks).filter((one) => one.scope !== EVERYWHERE);
  const scopes = grouped(local, (one) => one.scope);
  const leading = [...scopes].sort(([, a], [, b]) => b.length - a.length).slice(0, LEADING);
  const present = new Set(local.map((one) => one.risk));
  const heat = matrix(
    "",
    leading.map(([name]) => name),
    RISKS.filter((risk) => present.has(risk)),
    (where, risk) => {
      const count = scopes.get(where)?.filter((one) => one.risk === risk).length ?? 0;
      return { count, href: address("subjects", { risk, where }), tone: "warn" };
    },
  );
  const others = scopes.size - leading.length;
  const omitted = `and ${figure(others)} more namespace${others > 1 ? "s" : ""}`;
  const rest = others > 0 && link(address("subjects", { risk: "some" }), "faint", omitted);
  const reach = legend([
    ["everywhere", "bad"],
    ["in some namespaces", "warn"],
  ]);
  return el(
    "div",
    "",
    el("section", "card", figures),
    card("Paths to cluster-admin", paths()),
    el(
      "div",
      "cards",
      card("Subjects by risk", bars(risks), reach),
      card("Subjects with a risk in one namespace", local.length ? heat : el("p", "empty", "None."), rest),
    ),
    notes(),
  );
}

/** @param {Subject} subject */
function riskChips({ risks }) {
  const all = [...grouped(risks, (one) => one.risk)].map(([risk, own]) => {
    const where = own.length > 1 ? `${figure(own.length)} namespaces` : own[0].scope;
    const isWide = own[0].scope === EVERYWHERE;
    return el("span", isWide ? "chip bad" : "chip warn", risk, !isWide && el("small", "", where));
  });
  return risks[0]?.risk === ADMIN ? el("span", "chip bad solid", ADMIN) : all;
}

/** @param {Subject} subject */
function way({ title }) {
  const stops = [];
  for (let step = stepOf.get(title); step && stops.length < DEPTH; step = stepOf.get(step.becomes)) {
    stops.push({ name: step.holder, summary: step.means, state: stops.length ? "plain" : "warning" });
    if (!step.becomes) stops.push({ name: ADMIN, summary: "", state: ADMIN });
  }
  return stops.length > 0 && flow([["", stops]]);
}

/** @param {Subject} subject */
function detail(subject) {
  /** @param {Subject["risks"][number]} exposure */
  const reason = ({ risk, scope, row }) => {
    const via = texts(row.slice(2));
    const lines = via.flatMap((text, at) =>
      at % 2 ? [] : [el("p", "", prose(text), " ", el("span", "place", via[at + 1]))],
    );
    const title = el(
      "dt",
      scope === EVERYWHERE ? "bad" : "warn",
      risk,
      el("small", "", scope === EVERYWHERE ? "everywhere" : scope),
    );
    return el("dl", "reasons", title, el("dd", "", lines));
  };
  const { gained, lost, bindings, workloads, members } = subject;
  const lists = Object.entries({ gained, lost, bindings, "token in": workloads, members }).filter(
    ([, all]) => all.length,
  );
  const facts = lists.map(([title, all]) => {
    const lines = paged(all, (text) => el("p", "", text), { first: LEADING, isVital: () => isAdmin(subject) });
    return el("dl", "reasons", el("dt", "plain", title), el("dd", "", lines));
  });
  return el("div", "", way(subject), facts, paged(subject.risks, reason, { first: 2 * LEADING }));
}

function subjectList() {
  const rank = new Map(subjects.map((subject, position) => [subject, position]));
  const carriers = (/** @type {Subject} */ { workloads }) =>
    workloads.length > 1 ? `${workloads[0]} and ${figure(workloads.length - 1)} more` : (workloads[0] ?? "");
  const name = (/** @type {Subject} */ one) => one.title.slice(one.kind.length + 1);
  // With a risk chosen, `where` is about that risk.
  const isChosen = (/** @type {{ risk: string }} */ { risk }) =>
    risk === setting("risk") || !RISKS.includes(setting("risk"));
  /** @type {import("./list.js").Column<Subject>[]} */
  const columns = [
    { title: "Subject", width: "2fr", value: name, cell: (one) => el("b", "", name(one)) },
    { title: "Kind", width: "7.5rem", value: (one) => one.kind },
    { title: "Can", width: "4fr", value: (one) => rank.get(one) ?? 0, cell: riskChips },
    { title: "Token in", width: "1.6fr", value: carriers },
  ];
  if (data.isOfChange)
    columns.push({ title: "Change", width: "6rem", value: (one) => one.change, cell: (one) => chip(one.change) });
  return filtered({
    id: "subjects",
    rows: subjects,
    text: (one) => [one.title, ...one.bindings, ...one.workloads, ...one.members].join(" "),
    facets: {
      risk: (one) => one.risks.map(({ risk }) => risk).concat(one.risks.length ? ["some"] : ["none"]),
      where: (one) => one.risks.filter(isChosen).map(({ scope }) => scope),
      kind: (one) => one.kind,
      change: (one) => one.change,
    },
    show: (rows) => table(rows, columns, { name: (one) => one.title, detail }, isAdmin),
  });
}

function unusedList() {
  /** @type {import("./list.js").Column<(typeof unused)[number]>[]} */
  const columns = [
    { title: "Object", width: "2fr", value: (one) => one.object, cell: (one) => el("b", "", one.object) },
    { title: "Namespace", width: "1fr", value: (one) => one.namespace },
    { title: "Reason", width: "8.5rem", value: (one) => one.reason, cell: (one) => chip(one.reason) },
    { title: "Why", width: "4fr", value: (one) => one.message, cell: (one) => prose(one.message) },
  ];
  return filtered({
    id: "unused",
    rows: unused,
    text: (one) => [one.reason, one.object, one.namespace, one.message, one.place].join(" "),
    facets: { reason: (one) => one.reason, namespace: (one) => one.namespace },
    show: (rows) =>
      table(rows, columns, {
        name: (one) => [one.reason, one.namespace, one.object].join(" "),
        detail: ({ place, rules }) =>
          el("div", "", el("p", "place", place), rules.length > 0 && el("pre", "", rules.join("\n"))),
      }),
  });
}

start("access", data.total, [
  { id: "overview", title: "Overview", draw: overview },
  { id: "subjects", title: "Subjects", count: subjects.length, draw: subjectList },
  { id: "unused", title: "Unused", count: unused.length, draw: unusedList },
]);
