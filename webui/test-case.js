/** Shows all that would be stored of one exchange, asks what should have happened, and drafts the task. */

import { post, sayDone, sayFailed } from "./api.js";
import { element } from "./parts/element.js";
import { draftTasks } from "./tasks.js";

const TITLE = "Save as a test case";
const JUDGES = {
  contains: "The answer contains this",
  exact: "The answer is exactly this",
  regex: "The answer matches this pattern",
  tool_called: "The agent calls this tool",
  llm_rubric: "A model finds that the answer meets this description",
};

export async function saveAsTestCase(chat, reply_id) {
  const found = await post("tasks_exchange", { context_id: chat, reply_id }).catch((error) => void sayFailed(error.message));
  if (!found) return;
  const { task } = found;
  const box = (value, required) => element("textarea", { value, required, rows: 3 });
  const [request, reference] = [box(task.instruction, true), box("", true)];
  const results = task.tool_results.map(({ tool, result }) => [tool, box(result, false)]);
  const judge = element("select", {}, ...Object.entries(JUDGES).map(([value, words]) => new Option(words, value)));
  const problem = element("p", { role: "alert" });
  const form = element(
    "form",
    { onsubmit: (event) => (event.preventDefault(), save()) },
    element("div", { className: "confirm-dialog-header" }, element("h3", {}, TITLE)),
    element(
      "div",
      { className: "confirm-dialog-body" },
      element("p", {}, "Only what you see here is stored, encrypted. Secrets that were recognised are masked: check for others."),
      element("label", {}, "Your request", request),
      ...results.map(([tool, result]) => element("label", {}, `What ${tool} returned`, result)),
      element("label", {}, "How to judge it", judge),
      element("label", {}, "What should have happened?", reference),
      problem,
    ),
    element(
      "div",
      { className: "confirm-dialog-footer" },
      element("button", { type: "button", className: "button", onclick: () => dialog.close() }, "Cancel"),
      element("button", { className: "button confirm" }, "Save"),
    ),
  );
  const dialog = element("dialog", { className: "confirm-dialog si-test-case", ariaLabel: TITLE, onclose: () => holder.remove() }, form);
  const style = element("link", { rel: "stylesheet", href: "/plugins/dspy_rlm/webui/style.css" });
  const holder = document.body.appendChild(element("div", { className: "si" }, style, dialog));
  dialog.showModal();

  async function save() {
    const tool_results = results.map(([tool, { value }]) => ({ tool, result: value }));
    const saved = { ...task, instruction: request.value, tool_results, judge: judge.value, reference: reference.value };
    try {
      await draftTasks(chat, new File([JSON.stringify(saved)], "task.json"));
      dialog.close();
      sayDone("Saved as a draft. Admit it under Evidence & Fixtures.");
    } catch (error) {
      problem.textContent = error.message;
    }
  }
}
