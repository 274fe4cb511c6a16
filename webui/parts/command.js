/**
 * `x-si-command="{ action, label }"` is a button that confirms, signs and reports, or says why it cannot.
 *
 * Optional: `options` for the action; `offer` in place of the frame's; `unless`, a reason of the page's own to
 * refuse; `title`, `text` and `change` for the confirmation; `primary` or `danger`; `name` for screen readers.
 */

import { getStore } from "/js/AlpineStore.js";
import { sayDone, sayFailed } from "../api.js";
import { command } from "../commands.js";
import { confirm } from "./confirm.js";
import { element } from "./element.js";

let buttons = 0;

Alpine.directive("si-command", (holder, { expression }, { evaluate, effect }) => {
  const si = getStore("selfImprovement");
  const why = element("span", { className: "si-muted", id: `si-why-${++buttons}` });
  const button = element("button", { type: "button", onclick: run });
  const state = Alpine.reactive({ busy: false });
  let wish, offer;
  button.setAttribute("aria-describedby", why.id);
  holder.classList.add("si-command");
  holder.append(button, why);

  effect(() => {
    wish = evaluate(expression);
    offer = wish.offer ?? si.frame?.actions[wish.action];
    const refusal = offer?.allowed ? wish.unless : (offer?.message ?? "Not available.");
    button.className = `button ${wish.danger ? "cancel" : wish.primary ? "confirm" : ""}`;
    button.textContent = wish.label;
    button.ariaLabel = wish.name ?? null;
    button.ariaDisabled = Boolean(refusal || state.busy);
    why.textContent = refusal || "";
  });

  async function run() {
    if (button.ariaDisabled === "true") return;
    // What the person saw when they pressed the button is what gets signed, whatever a poll brings meanwhile.
    const [chat, seen, asked] = [si.chat, { ...offer }, wish];
    if (!(await confirm({ title: `${asked.name ?? asked.label}?`, text: seen.summary, ...asked }))) return;
    state.busy = true;
    await command(chat, asked.action, seen, asked.options).then(
      (done) => void sayDone(done.message),
      (error) => void sayFailed(error.code ? `Not done. ${error.message}` : `${error.message} See Receipts for whether it was done.`),
    );
    await si.refresh();
    state.busy = false;
    await Alpine.nextTick();
    if (!button.checkVisibility()) document.getElementById("si-view")?.focus({ preventScroll: true });
  }
});
