/** Your tasks and prompt patches. Their text comes from routes of its own, never from a projection. */

import { getStore } from "/js/AlpineStore.js";
import { post, sayDone, sayFailed } from "./api.js";
import { command } from "./commands.js";
import { confirm } from "./parts/confirm.js";

const MAX_BYTES = 10 * 2 ** 20;

function base64(file) {
  return new Promise((resolve, reject) => {
    const onload = ({ target }) => resolve(target.result.split("base64,")[1] ?? "");
    const onerror = () => reject(new Error("The file could not be read."));
    Object.assign(new FileReader(), { onload, onerror }).readAsDataURL(file);
  });
}

async function sign(chat, action, target_ref) {
  const { actions } = await post("operator_actions", { context_id: chat });
  return command(chat, action, { ...actions[action], target_ref });
}

/** Encrypt a File, or with none the sample set, and draft its tasks. */
export async function draftTasks(chat, file) {
  if (file?.size > MAX_BYTES) throw new Error("The file is larger than 10 MB.");
  const upload = await post("tasks_upload", { context_id: chat, file: file && { name: file.name, base64: await base64(file) } });
  await sign(chat, "fixture_draft", upload.handle);
  return upload;
}

Alpine.data("siTasks", () => {
  const si = getStore("selfImprovement");
  const ask = (route, body) => post(route, { context_id: si.chat, ...body });
  const keep = (old, fresh) => (JSON.stringify(old) === JSON.stringify(fresh) ? old : fresh);
  let latest = 0;

  return {
    own: null,
    trouble: "",
    problem: "", // with the last upload
    busy: false,
    page: null,
    review: null,
    editor: null,
    plays: null,

    init() {
      this.$watch(() => si.frame?.now, () => this.load());
      this.load();
    },

    /** What is open is read again whenever the tasks, the patches or the guidance have changed. */
    async load() {
      const turn = ++latest;
      const own = await ask("tasks_overview").catch((error) => error);
      if (turn !== latest) return;
      this.trouble = own instanceof Error ? own.message : "";
      if (this.trouble || keep(this.own, own) === this.own) return;
      const known = this.own?.patches.map(({ patch }) => patch);
      const fresh = known && own.patches.find(({ patch }) => !known.includes(patch));
      const shown = fresh ?? own.patches.find(({ patch }) => patch === this.review?.patch);
      this.own = own;
      this.plays ??= own.training?.options.plays || own.plays;
      if (!own.fixtures.uploads.some(({ batch }) => batch === this.page?.batch)) this.page = null;
      if (this.page) await this.showTasks(this.page.batch, this.page.start);
      await this.showPatch(shown?.patch);
    },

    async attempt(work) {
      this.busy = true;
      await work().catch((error) => void sayFailed(error.message));
      this.busy = false;
      await si.refresh();
    },

    upload(file) {
      return this.attempt(async () => {
        this.problem = "";
        try {
          const { handle, ignored } = await draftTasks(si.chat, file);
          if (ignored.length) this.problem = `These fields mean nothing here, and were left out: ${ignored.join(", ")}.`;
          await this.load();
          await this.showTasks(handle, 0);
        } catch (error) {
          this.problem = `Nothing was added. ${error.message}`;
        }
      });
    },

    async showTasks(batch, start) {
      const page = batch && (await ask("tasks_page", { batch, start }).catch((error) => void sayFailed(error.message)));
      this.page = page ? { ...page, batch, start } : null;
    },

    async admit({ batch, stage, tasks, replaces }) {
      const replacing = replaces ? ` ${si.count(replaces, "earlier task")} with the same id will be erased.` : "";
      const text = `You confirm that you have read them. Replay and training will send them to your models.${replacing}`;
      const chat = si.chat;
      if (!(await confirm({ title: `Admit ${si.count(tasks, "task")}?`, text, label: "Admit" }))) return;
      await this.attempt(async () => {
        if (stage === "drafted") await sign(chat, "fixture_review", batch);
        sayDone((await sign(chat, "fixture_admit", batch)).message);
      });
    },

    async showPatch(patch) {
      const review = patch && (await ask("patch_review", { patch }).catch((error) => void sayFailed(error.message)));
      this.review = keep(this.review, review || null);
    },

    edit(text) {
      return this.attempt(async () => {
        const { components } = this.own.capture ? await ask("prompt_components") : { components: [] };
        const active = new Map(this.own.active_patch.replacements.map(({ component, text }) => [component, text]));
        const parts = components.map((part) => ({ ...part, edited: active.get(part.component) ?? part.text }));
        this.editor = { text, parts };
      });
    },

    save() {
      return this.attempt(async () => {
        const changed = this.editor.parts.filter((part) => part.edited !== part.text);
        const replacements = changed.map(({ component, edited }) => ({ component, text: edited }));
        this.review = await ask("patch_draft", { patch: { text: this.editor.text, replacements } });
        this.editor = null;
      });
    },

    /** The frame's offer for an action whose target a person picks. */
    aimed: (action, target_ref) => ({ ...si.frame?.actions[action], target_ref }),

    get running() {
      return ["queued", "running"].includes(this.own?.training?.state);
    },

    get resumable() {
      return ["cancelled", "failed"].includes(this.own?.training?.state);
    },

    splits: (counts) => Object.entries(counts).map(([split, count]) => `${si.number(count)} ${split}`).join(", "),
  };
});
