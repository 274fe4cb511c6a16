/** Plain words for the codes that the projections hold. */

import { count, forecast, percent, phrase, signed } from "./words.js";

export const TABS = {
  overview: "Overview",
  candidates: "Improvement",
  evidence_fixtures: "Evidence & Fixtures",
  policy_capabilities: "Policy & Capabilities",
  receipts_audit: "Receipts & Audit",
  privacy_migration: "Privacy & Migration",
};

export const HOLDERS = { person: "By you", autopilot: "By Autopilot", standing: "Automatic", enrolment: "Automatic" };

export const ENGINES = {
  heuristic: "Chosen from the counts of mistakes, with no model.",
  predict: "Chosen after one analysis call to a model.",
  rlm: "Chosen after an RLM analysis.",
  gepa: "Found by GEPA.",
  person: "Chosen by you.",
  imported: "Imported.",
};

export const PARTITIONS = {
  training: ["Training", "A search learns from these."],
  tuning: ["Tuning", "A search picks its best on these."],
  holdout: ["Held out", "Only the replay sees these."],
  control: ["Controls", "Ordinary tasks that must not get worse."],
};

const ACTIONS = {
  genesis: "Chat set up",
  adopt: "Guidance taken on",
  optimize: "Search started",
  work_cancel: "Search cancelled",
  propose: "Own proposal",
  dismiss: "Proposal dropped",
  canary_start: "Trial started",
  canary_stop: "Trial stopped",
  canary_conclude: "Trial verdict",
  activate: "Activation",
  monitor_start: "Check started",
  monitor_conclude: "Check verdict",
  requalification_start: "Retest started",
  requalification_conclude: "Retest verdict",
  rollback_chat: "Rollback of one chat",
  safety_bypass: "Safety Bypass",
  safety_bypass_lift: "Safety Bypass lifted",
  calibration_approve: "Thresholds approved",
  calibration_withdraw: "Approval withdrawn",
  feedback_submit: "Thumbs",
  fixture_draft: "Tasks drafted",
  fixture_review: "Tasks reviewed",
  fixture_admit: "Tasks admitted",
  fixture_withdraw: "Tasks withdrawn",
  train: "Training started",
  patch_approve: "Patch approved",
  patch_discard: "Patch discarded",
  evidence_erase: "Evidence erased",
};
export const action = (name) => ACTIONS[name] ?? phrase(name);

// For each state of learning: its colour, the one next step, and the button that takes it.
const SETTINGS = ["Open settings", "settings"];
const THRESHOLDS = ["warn", "", "See the thresholds", "policy_capabilities"];
const STATES = {
  plugin_disabled: ["warn", "Turn it on in Agent Zero's plugin list, and in its settings under General.", ...SETTINGS],
  settings_invalid: ["bad", "Correct the field and save.", ...SETTINGS],
  consent_required: ["warn", "Until then the plugin only records.", ...SETTINGS],
  observe_mode: ["plain", "Nothing is added to your prompts, and no model is called.", "Choose a mode", "settings"],
  chat_has_no_project: ["warn", "Close this window and choose a project at the top of the chat."],
  activation_scope_missing: ["warn", "Turn on automatic set-up under General.", ...SETTINGS],
  safe_store_missing: ["plain", "Send a message in a chat that has a project."],
  safe_store_unreadable: ["bad", "Chats are not affected. Check that the disk has room."],
  internal_error: ["bad", "Chats are not affected."],
  safety_bypass_active: ["warn", "Lift it at the top of this window when you want learning to go on."],
  model_fails_almost_every_call: ["warn", "Choose a stronger chat model."],
  day_budget_spent: ["warn", "Wait until tomorrow, or raise the budget.", ...SETTINGS],
  error_budget_spent: THRESHOLDS,
  calibration_withdrawn: THRESHOLDS,
  calibration_unverified: THRESHOLDS,
  awaiting_review: ["info", "", "Review the proposal", "candidates"],
  awaiting_activation: ["good", "", "See the result", "candidates"],
  canary_running: ["info", "", "See the trial", "candidates"],
  monitor_running: ["good", "", "See the check", "candidates"],
};

export function stateOf(frame) {
  const [tone, advice, button, place] = STATES[frame?.cycle_state] ?? ["info"];
  return { tone, advice: advice || forecast(frame?.forecast), button, place };
}

export function title(card) {
  const rules = card.rules.map(({ rule }) => phrase(rule)).join(", ") || (card.patch ? "Prompt patch" : "Fewer rules");
  return card.engine ? rules : `Check of “${rules}”`;
}

const STAGES = {
  waiting: ["info", "Waiting for a trial"],
  running: ["info", "Running"],
  passed: ["good", "Passed"],
  active: ["good", "In force"],
  undone: ["plain", "Passed, not in force"],
  rejected: ["bad", "Stopped at replay"],
};
const ENDINGS = {
  retained: ["good", "Held up"],
  would_pass: ["good", "Would pass"],
  no_measurable_difference: ["plain", "No difference"],
  no_longer_helps: ["warn", "No longer helps"],
  canary_stopped: ["plain", "Stopped"],
};

export const isCurrent = (card) => ["waiting", "running", "passed"].includes(card.stage);

export function caption(purpose, { no_harm, alpha, cap }) {
  const test = no_harm || purpose === "monitor" ? "This looks only for harm." : "To pass, the whole band has to be below it.";
  const risk = `Each edge of the band has at most a ${percent(alpha, 1)} chance of ever being wrong, however often you look.`;
  return `Below the dashed line is better. ${test} ${risk} A message counts for at most ${count(cap, "mistake")}.`;
}

export function status(card) {
  const [tone, label] = STAGES[card.stage] ?? ENDINGS[card.reason_code] ?? ["bad", "Made things worse"];
  return { tone, label };
}

export function effect({ estimate, low, high }) {
  const size = count(Math.round(Math.abs(estimate)), `${estimate > 0 ? "more" : "fewer"} targeted mistake`);
  return `${size} per 100 messages (the change lies between ${signed(low)} and ${signed(high)}).`;
}

const STEPS = {
  create_folder: "creating its folder",
  create_venv: "creating its environment",
  install_uv: "installing uv",
  install_packages: "installing DSPy and GEPA",
  fetch_sandbox: "fetching the sandbox",
  check_sandbox: "checking the sandbox",
};

export function worker({ state, step }) {
  const without = "Without it, proposals come from the counts of mistakes alone.";
  const [tone, label, text] = {
    missing: ["plain", "Not set up", `It sets itself up in Review and Autopilot. ${without}`],
    building: ["info", "Setting up", `Now ${STEPS[step]}. Chats are not affected.`],
    interrupted: ["warn", "Interrupted", `Set-up stopped while ${STEPS[step]}. ${without}`],
    failed: ["bad", "Set-up failed", `It failed while ${STEPS[step]}. Check the network and the disk. ${without}`],
    unsupported: ["plain", "Not available", `It needs Linux or macOS, or Agent Zero in Docker. ${without}`],
    ready: ["good", "Ready", "It runs in a process of its own, and is given none of your keys."],
  }[state];
  return { tone, label, text };
}

export function job({ state, reason_code }) {
  if (state === "queued" || state === "running") return { tone: "info", label: "Under way" };
  if (reason_code === "candidate_staged") return { tone: "good", label: "Proposed" };
  if (reason_code === "patch_ready") return { tone: "good", label: "Patch ready" };
  if (reason_code === "replay_rejected") return { tone: "warn", label: "Rejected" };
  return state === "failed" ? { tone: "bad", label: "Failed" } : { tone: "plain", label: "No proposal" };
}
