import re
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from rig.browser import open_page

# The host's page reports these by itself in a scratch copy with no network. v1.7 has Bootstrap from a CDN.
HOST_NOISE = re.compile("ERR_FAILED|self-update|Error fetching files|bootstrap is not defined")
AXE = Axe().axe_script
expect.set_options(timeout=20_000)


class Person:
    """Someone at the host's page. `problems` holds console errors, Alpine's warnings and outside requests."""

    def __init__(self, host, page):
        self.host, self.page, self.problems = host, page, []
        self.dashboard = page.locator(".si-dashboard")
        page.on("console", self._heard)
        page.on("pageerror", lambda error: self._note(str(error)))
        page.on("request", self._asked)

    def _heard(self, message):
        if message.type == "error" or "Alpine" in message.text:
            self._note(message.text)

    def _note(self, problem):
        if not HOST_NOISE.search(problem):
            self.problems.append(problem)

    def _asked(self, request):
        if not request.url.startswith((self.host.url, f"blob:{self.host.url}", "https://fonts.g")):
            self.problems.append(request.url)

    def open(self):
        if self.host.kind == "real":
            self.page.dispatch_event("#header-more", "click")  # the host's own header may overlap it
            self.page.click("#dspy-rlm-entry")
        else:
            self.page.click("#open-main")
        expect(self.page.get_by_role("tab")).to_have_count(6)
        expect(self.dashboard).to_have_css("display", "flex")

    def inspect(self, chat):
        self.page.get_by_label("Chat to inspect").select_option(chat)

    def show(self, tab):
        self.page.get_by_role("tab", name=tab).click()
        expect(self.dashboard.locator("x-component .si-card:visible").first).to_be_visible()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name, toast):
        """Press a button that signs, confirm, and see the host's toast."""
        self.button(name).first.click()
        self.page.locator("dialog button[value=yes]").click()
        self.toast(toast)

    def toast(self, text):
        expect(self.page.locator(".toast-item", has_text=text).first).to_be_in_viewport()

    def sees(self, text):
        expect(self.dashboard.get_by_text(text).locator("visible=true").first).to_be_visible()

    def open_settings(self):
        self.page.get_by_role("button", name=re.compile("^(Mode: |Settings$)")).last.click()
        expect(self.page.get_by_role("radio")).to_have_count(3)
        expect(self.page.locator(".si-modes")).to_have_css("display", "grid")

    def save(self):
        self.button("Save").click()
        expect(self.page.locator(".si-settings")).to_have_count(0)

    def theme(self, dark):
        self.page.evaluate("dark => { Alpine.store('preferences').darkMode = dark }", dark)

    def findings(self):
        """axe's serious and critical findings in the plugin's topmost window."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE)
        found = self.page.evaluate(
            """async () => {
              document.getAnimations().forEach((each) => each instanceof CSSTransition && each.finish());
              const ours = [...document.querySelectorAll('.si')].at(-1);
              return (await axe.run(ours, { resultTypes: ['violations'], preload: false })).violations;
            }"""
        )
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        return [
            (each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]
        ]

    def overflows(self):
        return self.page.locator(".modal-scroll").last.evaluate("e => e.scrollWidth > e.clientWidth")


@pytest.fixture
def visit(browser):
    @contextmanager
    def signed_in(host):
        with open_page(browser, host) as page:
            person = Person(host, page)
            yield person
            assert person.problems == []

    return signed_in
