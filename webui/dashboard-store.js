import { createStore, getStore } from "/js/AlpineStore.js";
import { post } from "./api.js";
import "./parts/chart.js";
import * as charts from "./charts.js";
import * as words from "./words.js";

const TABS = {
  overview: "Overview",
};

// For each state: its colour, the one next step, and the button that takes it.
const SETTINGS = ["Open settings", "settings"];
const STATES = {
  plugin_disabled: ["warn", "Turn it on in Agent Zero's plugin list, and in its settings under General.", ...SETTINGS],
  settings_invalid: ["bad", "Correct the field and save.", ...SETTINGS],
  consent_required: ["warn", "Until then the plugin only records.", ...SETTINGS],
  observe_mode: ["plain", "Nothing is added to your prompts.", "Choose a mode", "settings"],
  chat_has_no_project: ["warn", "Close this window and choose a project at the top of the chat."],
  activation_scope_missing: ["warn", "Turn on automatic set-up under General.", ...SETTINGS],
  safe_store_missing: ["plain", "Send a message in a chat that has a project."],
  safe_store_unreadable: ["bad", "Chats are not affected. Check that the disk has room."],
  internal_error: ["bad", "Chats are not affected."],
  safety_bypass_active: ["warn", "Lift it at the top of this window when you want learning to go on."],
  model_fails_almost_every_call: ["warn", "Choose a stronger chat model."],
  awaiting_review: ["info", "", "Review the proposal", "candidates"],
  awaiting_activation: ["good", "", "See the result", "candidates"],
  canary_running: ["info", "", "See the trial", "candidates"],
  monitor_running: ["good", "", "See the check", "candidates"],
};

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** Replace only the parts that changed, so that the rest keeps its focus and its selected text. */
function update(shown, name, fresh) {
  if (!shown[name] || !fresh) return void (shown[name] = fresh);
  for (const key in fresh) if (!same(shown[name][key], fresh[key])) shown[name][key] = fresh[key];
}

let timer;
let latest = 0;

export const store = createStore("selfImprovement", {
  ...words,
  charts,
  TABS,
  isOpen: false,
  tab: "overview",
  chat: "",
  projects: [],
  frame: null,
  views: {},
  queries: {},
  trouble: "",

  open() {
    this.isOpen = true;
    this.inspect(getStore("chats").selected);
  },

  close() {
    this.isOpen = false;
    this.refresh();
  },

  /** Changes what is inspected, never the chat that is open in Agent Zero. */
  inspect(chat) {
    Object.assign(this, { chat, frame: null, views: {}, queries: {}, trouble: "" });
    return this.refresh();
  },

  show(tab) {
    this.tab = tab;
    return this.refresh();
  },

  moveTab(step) {
    const names = Object.keys(TABS);
    this.show(names.at((names.indexOf(this.tab) + step) % names.length));
    document.getElementById(`si-tab-${this.tab}`).focus();
  },

  /** Page or filter the view that is shown. */
  ask(changes) {
    this.queries[this.tab] = { ...this.queries[this.tab], ...changes };
    return this.refresh();
  },

  /** Read now, and then at every interval while the dashboard can be seen. Only the latest reply counts. */
  async refresh() {
    clearTimeout(timer);
    const turn = ++latest;
    if (!this.isOpen || document.hidden) return;
    this.listChats();
    const view = this.tab;
    const request = { ...this.queries[view], view, context_id: this.chat };
    const reply = this.chat && (await post("operator_projection", request).catch((error) => error));
    if (turn !== latest) return;
    this.trouble = reply instanceof Error ? reply.message : "";
    if (reply && !this.trouble) {
      const { data, ...frame } = reply;
      update(this, "frame", frame);
      update(this.views, view, data);
    }
    timer = setTimeout(() => this.refresh(), 1000 * (this.frame?.refresh_seconds ?? 2));
  },

  /** Names and colours are those that the host's page already has. */
  listChats() {
    const chats = [...getStore("chats").contexts, ...(getStore("tasks")?.tasks ?? [])];
    const projects = new Map();
    for (const { id, no, name, project } of chats) {
      const key = project?.name ?? "";
      const title = project?.title || project?.name || "No project";
      if (!projects.has(key)) projects.set(key, { key, title, color: project?.color, chats: [] });
      projects.get(key).chats.push({ id, name: name || `Chat #${no}` });
    }
    const listed = [...projects.values()].sort((a, b) => !a.key - !b.key);
    if (!same(this.projects, listed)) this.projects = listed;
    if (!this.project) Object.assign(this, { chat: listed[0]?.chats[0].id ?? "", frame: null, views: {} });
  },

  get project() {
    return this.projects.find((project) => project.chats.some(({ id }) => id === this.chat));
  },

  get state() {
    const [tone, advice, button, place] = STATES[this.frame?.cycle_state] ?? ["info"];
    return { tone, advice: advice || words.forecast(this.frame?.forecast), button, place };
  },

  async go(place) {
    if (place !== "settings") return this.show(place);
    const { store: settings } = await import("/components/plugins/plugin-settings-store.js");
    await settings.openConfig("dspy_rlm");
    this.refresh();
  },

  shown(view) {
    return this.some(this.tab === view && this.views[view]);
  },

  ago(at) {
    return words.since((this.frame?.now ?? at) - at);
  },

  /** For `x-for` over something that may be absent. Unlike under `x-if`, children never see it go null. */
  some: (value) => (value ? [value] : []),
});

document.addEventListener("visibilitychange", () => store.refresh());
