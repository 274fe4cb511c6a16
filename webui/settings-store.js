import { createStore } from "/js/AlpineStore.js";
import { post, sayFailed } from "./api.js";
import { count, dollars, duration, number } from "./words.js";

const MODE = "automation.mode";
const CONSENT = "automation.authority_consent_revision";

const named = (models) => (models.length ? ` (${new Intl.ListFormat("en", { type: "disjunction" }).format(models)})` : "");

/** The state of one settings dialog. The host saves `context.settings` whole. */
const form = (context) => ({
  form: null,
  problems: {},
  spending: null,
  checks: 0,

  init() {
    this.load();
    this.$watch(() => this.isLoaded, (loaded) => loaded || this.load()); // after "Reset to default"
  },

  get isLoaded() {
    return context.settings === this.form?.values;
  },

  /** A saved object may lack keys or spell them in older ways, so the server's complete one replaces it. */
  async load() {
    const reply = await this.check();
    if (!reply) return;
    this.form = reply;
    context.settings = this.form.values;
  },

  async check() {
    const turn = ++this.checks;
    const reply = await post("settings_form", { settings: context.settings }).catch((e) => void sayFailed(e.message));
    if (reply && turn === this.checks) [this.problems, this.spending] = [reply.problems, reply.spending];
    return reply;
  },

  read(key) {
    return key.split(".").reduce((part, name) => part[name], this.form.values);
  },

  write(changes) {
    for (const [key, value] of Object.entries(changes)) {
      const names = key.split(".");
      const last = names.pop();
      names.reduce((part, name) => part[name], this.form.values)[last] = value;
    }
    this.check();
  },

  /** A mode that was saved without today's consent is not in force, so it is not shown as chosen. */
  get mode() {
    return this.read(CONSENT) === this.form.consent_revision ? this.read(MODE) : "observe";
  },

  get unconsented() {
    return this.read(MODE) !== this.mode && this.form.modes[this.read(MODE)]?.label;
  },

  /** The terms that follow the fields: which models are called, and the most that they can cost. */
  get costs() {
    if (!this.spending) return ["Your models are called within a budget, which shows here once every field is valid."];
    const { job_cap, day_cap, analysis_model, chat_models, utility_models } = this.spending;
    const most = (cap) => `${count(cap.tokens, "token")}, ${count(cap.calls, "call")} and ${dollars(cap.dollars)}`;
    return [
      `The project's chat model${named(chat_models)} plays the drills.`,
      `${analysis_model ? `The analysis model${named([analysis_model])}` : `Agent Zero's utility model${named(utility_models)}`} analyses the counts.`,
      `Together they use at most ${most(job_cap)} a search, and ${most(day_cap)} a day for all projects. Dollars count only where the price is known.`,
    ];
  },

  chooseMode(mode) {
    this.write({ [MODE]: mode, [CONSENT]: mode === "observe" ? 0 : this.form.consent_revision });
  },

  choose(field, value) {
    this.write({ [field.key]: value, ...(field.key === "automation.risk_profile" && this.form.presets[value]) });
  },

  type(field, text) {
    this.write({ [field.key]: field.type === "string" || text === "" ? text : Number(text) });
  },

  isLocked(field) {
    return Boolean(field.locked?.includes(this.mode));
  },

  unit(field) {
    const value = this.read(field.key);
    return field.unit === "seconds" && value >= 120 ? `seconds (${duration(value)})` : field.unit;
  },

  problem(field) {
    const problem = this.problems[field.key];
    if (!problem || field.minimum === undefined || field.maximum === undefined) return problem;
    const kind = field.type === "integer" ? "a whole number" : "a number";
    return `Enter ${kind} from ${number(field.minimum)} to ${number(field.maximum)}.`;
  },

  get badFields() {
    const fields = this.form.sections.flatMap((section) => section.fields);
    return Object.entries(this.problems).map(([key, problem]) => {
      const field = fields.find((each) => each.key === key);
      return field ? `${field.label}: ${this.problem(field)}` : `${key}: ${problem}`;
    });
  },
});

export const store = createStore("selfImprovementSettings", { form });
