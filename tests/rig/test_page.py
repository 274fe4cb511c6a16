"""The stand-in's page opens a plugin's dashboard and settings."""

import json

from playwright.sync_api import expect

from rig.browser import open_page
from rig.host import Host
from rig.standin.launch import StandIn

FILES = {
    "plugin.yaml": "name: dspy_rlm\n",
    "default_config.yaml": "word: plain\n",
    "webui/store.js": """
        import { createStore } from "/js/AlpineStore.js";
        import { toastFrontendSuccess } from "/components/notifications/notification-store.js";
        createStore("toy", {
          word: "",
          open() { this.word = "Opened"; toastFrontendSuccess("<b>Hi</b>"); },
        });""",
    "webui/main.html": """
        <script type="module">import "/plugins/dspy_rlm/webui/store.js";</script>
        <div x-data><template x-if="$store.toy">
          <p id="word" x-create="$store.toy.open()" x-text="$store.toy.word"></p>
        </template></div>""",
    "webui/config.html": '<input id="setting" x-model="config.word">',
}


def test_the_page(browser):
    files = {f"usr/plugins/dspy_rlm/{name}": text for name, text in FILES.items()}
    with Host(StandIn(), plugin=False, files=files) as host, open_page(browser, host) as page:
        page.click("#switch-theme")
        expect(page.locator("body")).to_have_class("light-mode")

        page.click("#open-main")
        expect(page.locator("#word")).to_have_text("Opened")
        expect(page.locator(".toast-item")).to_have_text("<b>Hi</b>")
        page.keyboard.press("Escape")

        page.click("#open-config")
        expect(page.locator("#setting")).to_have_value("plain")
        page.fill("#setting", "typed")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".modal")).to_have_count(0)
        assert json.loads((host.plugin_dir / "config.json").read_text()) == {"word": "typed"}
