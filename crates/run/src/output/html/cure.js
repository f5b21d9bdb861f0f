import { el, prose } from "./dom.js";

/** Code in a help that starts like this can be run. */
const QUOTED_COMMAND = /^(?:oc|kubectl|helm|chcon|clearance) /;

/** @param {string} command */
function commandBlock(command) {
  const code = el("code", "", command);
  const button = Object.assign(el("button", "", "Copy"), { ariaLive: "polite" });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = "Copied";
    } catch {
      // A page that is served without TLS, or in a frame, may not write to the clipboard.
      getSelection()?.selectAllChildren(code);
      button.textContent = "Selected: copy it now";
    }
  });
  button.addEventListener("blur", () => {
    button.textContent = "Copy";
  });
  return el("div", "command", el("pre", "", code), button);
}

/**
 * A finding's help, with each of its commands in a block of its own.
 * @param {string} words
 * @param {string} final the command that follows them, if any
 */
export function cure(words, final) {
  const quoted = words.split("`").filter((part, position) => position % 2 && QUOTED_COMMAND.test(part));
  const blocks = [...quoted, ...(final ? [final] : [])].map(commandBlock);
  return el("div", "cure", el("b", "", "Cure"), el("div", "", el("p", "", prose(words.trimEnd())), blocks));
}
