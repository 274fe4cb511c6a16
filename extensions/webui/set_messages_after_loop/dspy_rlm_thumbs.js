// Thumbs on the agent's final replies. A vote sends the reply's id and "up" or "down", and none of its text.

import { createActionButton } from "/components/messages/action-buttons/simple-action-buttons.js";
import { sayFailed } from "/plugins/dspy_rlm/webui/api.js";
import { ALWAYS, command } from "/plugins/dspy_rlm/webui/commands.js";

const LABELS = { up: "Good reply", down: "Bad reply" };
const votes = new Map(); // by chat and reply: the host draws a message's buttons anew as it changes

export default function addThumbs({ results }) {
  for (const { args, result } of results ?? []) {
    const bar = result?.element?.querySelector(".step-action-buttons");
    const isGreeting = args.no === 0;
    if (args.type !== "response" || args.agentno || !args.id || isGreeting) continue;
    if (bar && !bar.querySelector(".action-thumb_up")) bar.append(...thumbs(globalThis.getContext(), args.id));
  }
}

function thumbs(chat, log_id) {
  const key = `${chat} ${log_id}`;
  const buttons = Object.keys(LABELS).map((vote) => {
    const button = createActionButton(`thumb_${vote}`, LABELS[vote]);
    return Object.assign(button, { value: vote, onclick: (event) => (event.stopPropagation(), send(vote)) });
  });

  function show() {
    const vote = votes.get(key);
    for (const button of buttons) {
      button.ariaPressed = button.value === vote;
      button.classList.toggle("success", button.value === vote);
      button.style.display = vote && button.value !== vote ? "none" : "";
    }
  }

  async function send(vote) {
    if (votes.has(key)) return;
    votes.set(key, vote);
    show();
    await command(chat, "feedback_submit", ALWAYS, { log_id, vote }).catch((error) => {
      votes.delete(key);
      show();
      sayFailed(error.message);
    });
  }

  show();
  return buttons;
}
