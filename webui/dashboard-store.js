import { createStore, getStore } from "/js/AlpineStore.js";
import { post, sayDone, sayFailed } from "./api.js";
import * as charts from "./charts.js";
import { ALWAYS } from "./commands.js";
import * as labels from "./labels.js";
import "./parts/chart.js";
import "./parts/command.js";
import { element } from "./parts/element.js";
import "./tasks.js";
import * as words from "./words.js";

const PATIENCE = 20_000; // ms; without it, one lost request would end the polling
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
  ...labels,
  charts,
  ALWAYS,
  isOpen: false,
  tab: "overview",
  chat: "",
  projects: [],
  frame: null,
  views: {},
  queries: {},
  trouble: "",
  exporting: false,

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
    const button = document.getElementById(`si-tab-${tab}`);
    button.closest(".modal-scroll").scrollTop = 0;
    button.focus();
    return this.refresh();
  },

  moveTab(step) {
    const names = Object.keys(labels.TABS);
    this.show(names.at((names.indexOf(this.tab) + step) % names.length));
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
    const reply = this.chat && (await post("operator_projection", request, AbortSignal.timeout(PATIENCE)).catch((error) => error));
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
    if (!this.project) Object.assign(this, { chat: listed[0]?.chats[0].id ?? "", frame: null, views: {}, queries: {} });
  },

  get project() {
    return this.projects.find((project) => project.chats.some(({ id }) => id === this.chat));
  },

  get state() {
    return labels.stateOf(this.frame);
  },

  async go(place) {
    if (place !== "settings") return this.show(place);
    const { store: settings } = await import("/components/plugins/plugin-settings-store.js");
    await settings.openConfig("dspy_rlm");
    this.refresh();
  },

  async retryWorker() {
    await post("worker_setup", { context_id: this.chat }).then(
      () => void sayDone("The worker's set-up was started again."),
      (error) => void sayFailed(error.message),
    );
    this.refresh();
  },

  /** Every receipt of the project with its grant, one on each line, whatever the filters say. */
  async exportReceipts() {
    if (this.exporting) return;
    this.exporting = true;
    const query = { context_id: this.chat, view: "receipts_audit", receipts_of: "everything", limit: 1000 };
    const lines = [];
    try {
      while (query.before !== null) {
        const { data } = await post("operator_projection", query);
        lines.push(...data.receipts.map(({ ref, receipt, grant }) => `${JSON.stringify({ ref, receipt, grant })}\n`));
        query.before = data.older;
      }
      const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
      element("a", { href, download: "self-improvement-receipts.jsonl" }).click();
      URL.revokeObjectURL(href);
    } catch (error) {
      sayFailed(`Nothing was exported. ${error.message}`);
    }
    this.exporting = false;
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
