import { address, currentAddress, currentView, readAddress } from "./address.js";
import { data, el, figure, link, prose } from "./dom.js";
import { medium } from "./paging.js";

/** @typedef {{ id: string, title: string, count?: number, draw: () => Node }} View */

/** How many earlier addresses keep what they showed. */
const KEPT_VISITS = 20;

/** What the report takes for granted, or could not read. */
export function notes() {
  /** @type {string[]} */
  const all = data.notes;
  const items = all.map((note) => el("li", "", prose(note)));
  return all.length > 0 && el("section", "notes", el("h3", "", "Limits of this report"), el("ul", "", items));
}

function themeButton() {
  const button = Object.assign(el("button", "theme", "◐"), { ariaLabel: "Light or dark", title: "Light or dark" });
  button.addEventListener("click", () => {
    const { style } = document.documentElement;
    const isDark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
  });
  return button;
}

/**
 * `/` leads to the filter, digits to the views, and `j`, `k` and the arrows from row to row.
 * @param {KeyboardEvent} event
 * @param {HTMLElement[]} tabs
 */
function obey(event, tabs) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLSelectElement) return;
  const isTyping = target instanceof HTMLInputElement;
  const isOnRow = target instanceof HTMLElement && target.tagName === "SUMMARY";
  const isDown = (key === "j" && !isTyping) || (key === "ArrowDown" && (isTyping || isOnRow));
  if (isDown || (key === "k" && !isTyping) || (key === "ArrowUp" && isOnRow)) {
    const rows = [...document.querySelectorAll("summary")].filter((row) => row.checkVisibility());
    const side = isDown ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
    const beyond = rows.filter((row) => /** @type {Node} */ (target).compareDocumentPosition(row) & side);
    beyond.at(isDown ? 0 : -1)?.focus();
  } else if (key === "/" && !isTyping) {
    document.querySelector("input")?.focus();
  } else if (tabs[Number(key) - 1] && !isTyping) {
    tabs[Number(key) - 1].click();
  } else {
    return;
  }
  event.preventDefault();
}

/**
 * Returns a function that brings back what `main` shows now, with the same place and focus.
 * @param {HTMLElement} main
 */
function snapshot(main) {
  const [nodes, top, focused] = [[...main.children], scrollY, document.activeElement];
  return () => {
    main.replaceChildren(...nodes);
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    scrollTo(0, top);
  };
}

/**
 * Shows the view that the address names, or else the first.
 * @param {string} command
 * @param {string} subtitle
 * @param {View[]} views
 */
export function start(command, subtitle, views) {
  const tabs = views.map(({ id, title, count }) =>
    link(address(id), "", title, count !== undefined && el("small", "", figure(count))),
  );
  const title = el("h1", "", "clearance ", el("span", "", command));
  const header = el("header", "", el("div", "brand", title, el("p", "", subtitle), themeButton()), el("nav", "", tabs));
  const main = el("main", "");

  const shownView = () => views.find((view) => view.id === currentView()) ?? views[0];
  /** @type {Map<string, () => void>} */
  const visits = new Map();

  function draw() {
    const current = shownView();
    // The overview on paper is the whole report.
    const shown = medium.isPaper && current === views[0] ? views : [current];
    main.replaceChildren(...shown.map((view) => el("section", "view", el("h2", "", view.title), view.draw())));
  }

  function arrive() {
    for (const [position, tab] of tabs.entries()) {
      tab.ariaCurrent = views[position] === shownView() ? "page" : null;
      if (tab.ariaCurrent) tab.href = address(views[position].id);
    }
    // Only an entry that Back or Forward has led to has a state.
    const restore = history.state && visits.get(currentAddress());
    history.replaceState("visited", "");
    if (restore) return restore();
    draw();
    scrollTo(0, 0);
    const row = main.querySelector("summary.addressed");
    if (row instanceof HTMLElement) {
      row.focus({ preventScroll: true });
      row.parentElement?.scrollIntoView({ block: "nearest" });
    }
  }

  function leave() {
    visits.delete(currentAddress());
    visits.set(currentAddress(), snapshot(main));
    if (visits.size > KEPT_VISITS) visits.delete([...visits.keys()][0]);
    // Its tab leads back to the same filters.
    if (currentView()) tabs[views.indexOf(shownView())].href = currentAddress();
  }

  history.scrollRestoration = "manual";
  document.body.append(header, main);
  arrive();
  addEventListener("hashchange", () => {
    leave();
    readAddress();
    arrive();
  });
  addEventListener("keydown", (event) => obey(event, tabs));
  addEventListener("beforeprint", () => {
    if (medium.isPaper) return;
    const restore = snapshot(main);
    const finish = () => {
      medium.isPaper = false;
      restore();
    };
    addEventListener("afterprint", finish, { once: true });
    medium.isPaper = true;
    draw();
  });
}
