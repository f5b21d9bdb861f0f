import { address, currentView } from "./address.js";
import { data, el, figure, link, prose } from "./dom.js";
import { medium } from "./list.js";

/** @typedef {{ id: string, title: string, count?: number, draw: () => Node }} View */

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
 * @param {View[]} views
 */
function obey(event, views) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target instanceof HTMLSelectElement) return;
  const isTyping = target instanceof HTMLInputElement;
  const isOnRow = target instanceof HTMLElement && target.tagName === "SUMMARY";
  const isDown = (key === "j" && !isTyping) || (key === "ArrowDown" && (isTyping || isOnRow));
  if (isDown || (key === "k" && !isTyping) || (key === "ArrowUp" && isOnRow)) {
    const rows = [...document.querySelectorAll("summary")].filter((row) => row.checkVisibility());
    rows[rows.indexOf(/** @type {HTMLElement} */ (target)) + (isDown ? 1 : -1)]?.focus();
  } else if (key === "/" && !isTyping) {
    document.querySelector("input")?.focus();
  } else if (views[Number(key) - 1] && !isTyping) {
    location.hash = address(views[Number(key) - 1].id);
  } else {
    return;
  }
  event.preventDefault();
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

  function draw() {
    const current = views.find((view) => view.id === currentView()) ?? views[0];
    for (const [position, tab] of tabs.entries()) tab.ariaCurrent = views[position] === current ? "page" : null;
    // The overview on paper is the whole report.
    const shown = medium.isPaper && current === views[0] ? views : [current];
    main.replaceChildren(...shown.map((view) => el("section", "view", el("h2", "", view.title), view.draw())));
  }

  document.body.append(header, main);
  draw();
  addEventListener("hashchange", () => {
    draw();
    scrollTo(0, 0);
  });
  addEventListener("keydown", (event) => obey(event, views));
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => {
      medium.isPaper = event === "beforeprint";
      draw();
    });
  }
}
