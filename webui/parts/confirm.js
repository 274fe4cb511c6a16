/** A question in the host's look. The host's own dialog takes HTML, holds no focus, and lets Escape close ours too. */

import { diff } from "./diff.js";
import { element } from "./element.js";

/** Resolves to true if it is confirmed. `change` is a pair of texts to show as a diff. */
export function confirm({ title, text, label, danger, change }) {
  const button = (value, kind, words) => element("button", { value, className: `button ${kind}` }, words);
  const dialog = element(
    "dialog",
    { className: "confirm-dialog", ariaLabel: title, onkeydown: (event) => event.stopPropagation() },
    element("div", { className: "confirm-dialog-header" }, element("h3", {}, title)),
    element("div", { className: "confirm-dialog-body" }, element("p", {}, text), change && diff(...change)),
    element(
      "form",
      { method: "dialog", className: "confirm-dialog-footer" },
      button("", "", "Cancel"),
      button("yes", danger ? "cancel" : "confirm", label),
    ),
  );
  const holder = document.body.appendChild(element("div", { className: "si" }, dialog));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      holder.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
