// The address holds all that is shown. Its first key is the view, with the words to filter by: `#findings=error shop`.

/** Parsed once for each address, since a filter asks for each row. */
let settings = new URLSearchParams(location.hash.slice(1));

/** Takes in an address that a link, or the browser's Back, has set. */
export function readAddress() {
  settings = new URLSearchParams(location.hash.slice(1));
}

export function currentAddress() {
  return `#${settings}`;
}

export function currentView() {
  return [...settings.keys()][0];
}

/** @param {string} key */
export function setting(key) {
  return settings.get(key) ?? "";
}

/**
 * Changes the address without a new entry in the history.
 * @param {string} key
 * @param {string} value
 */
export function remember(key, value) {
  if (value || key === currentView()) settings.set(key, value);
  else settings.delete(key);
  history.replaceState(history.state, "", currentAddress());
}

/**
 * @param {string} view
 * @param {Record<string, string>} [chosen]
 */
export function address(view, chosen) {
  return `#${new URLSearchParams({ [view]: "", ...chosen })}`;
}
