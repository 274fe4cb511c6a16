// A button on the agent's final replies. Nothing of a chat is read until it is pressed.

import { createActionButton } from "/components/messages/action-buttons/simple-action-buttons.js";

export default function addTestCaseButton({ results }) {
  for (const { args, result } of results ?? []) {
    const bar = result?.element?.querySelector(".step-action-buttons");
    const isGreeting = args.no === 0;
    if (args.type !== "response" || args.agentno || !args.id || isGreeting) continue;
    if (!bar || bar.querySelector(".action-science")) continue;
    const chat = globalThis.getContext();
    const button = bar.appendChild(createActionButton("science", "Save as a test case"));
    button.onclick = async (event) => {
      event.stopPropagation();
      (await import("/plugins/dspy_rlm/webui/test-case.js")).saveAsTestCase(chat, args.id);
    };
  }
}
