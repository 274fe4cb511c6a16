import { store as settings } from "/components/plugins/plugin-settings-store.js";
import { createStore } from "/js/AlpineStore.js";
import { callJsonApi } from "/js/api.js";
import { openModal } from "/js/modals.js";

const PLUGIN = "dspy_rlm";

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

const chats = createStore("chats", { contexts: [], selected: "" });
async function listChats() {
  chats.contexts = (await callJsonApi("poll", {})).contexts;
}
listChats();
setInterval(() => listChats().catch(() => {}), 1000);

document.getElementById("open-main").onclick = () => openModal(`/plugins/${PLUGIN}/webui/main.html`);
document.getElementById("open-config").onclick = () => settings.openConfig();
document.getElementById("switch-theme").onclick = () => (preferences.darkMode = !preferences.darkMode);
