import { toastFrontendError } from "/components/notifications/notification-store.js";
import { createStore } from "/js/AlpineStore.js";
import { callJsonApi } from "/js/api.js";
import { closeModal, openModal } from "/js/modals.js";
import Alpine from "/vendor/alpine.js";

const PLUGIN = "dspy_rlm";
const manage = (action, body) => callJsonApi("plugins", { action, plugin_name: PLUGIN, ...body });

Alpine.directive("create", (_, { expression }, { evaluate }) => evaluate(expression));
Alpine.directive("destroy", (_, { expression }, { evaluateLater, cleanup }) => {
  const run = evaluateLater(expression);
  cleanup(() => run());
});
for (const [unit, milliseconds] of Object.entries({ second: 1000, minute: 60000 })) {
  Alpine.directive(`every-${unit}`, (_, { expression }, { evaluate, cleanup }) => {
    const timer = setInterval(() => evaluate(expression), milliseconds);
    cleanup(() => clearInterval(timer));
  });
}

const preferences = createStore("preferences", { darkMode: true });
Alpine.effect(() => (document.body.className = preferences.darkMode ? "dark-mode" : "light-mode"));

const settings = createStore("pluginSettings", {
  settings: {},
  async open() {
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

document.getElementById("open-main").onclick = () => openModal(`/plugins/${PLUGIN}/webui/main.html`);
document.getElementById("open-config").onclick = () => settings.open();
document.getElementById("switch-theme").onclick = () => (preferences.darkMode = !preferences.darkMode);
Alpine.start();
