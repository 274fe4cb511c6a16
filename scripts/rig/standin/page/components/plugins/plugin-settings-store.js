import { toastFrontendError } from "/components/notifications/notification-store.js";
import { createStore } from "/js/AlpineStore.js";
import { callJsonApi } from "/js/api.js";
import { closeModal, openModal } from "/js/modals.js";

const PLUGIN = "dspy_rlm";
const manage = (action, body) => callJsonApi("plugins", { action, plugin_name: PLUGIN, ...body });

export const store = createStore("pluginSettings", {
  settings: {},
  async openConfig() {
    this.settings = (await manage("get_config")).data;
    await openModal(`/plugins/${PLUGIN}/webui/config.html`, "settings");
  },
  async reset() {
    this.settings = (await manage("get_default_config")).data;
  },
  save() {
    return manage("save_config", { settings: this.settings }).then(closeModal, () => toastFrontendError("Save failed"));
  },
});
