"""A browser that is signed in to a host and can reach nothing else."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, Playwright, Route

from rig.host import Host


def find_chromium(playwright: Playwright) -> str | None:
    names = [playwright.chromium.executable_path, "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def _after_the_menu(route: Route) -> None:
    """Agent Zero's page renders nothing more if this part loads before the menu that it fills."""
    route.request.frame.wait_for_selector(".quick-actions-dropdown", state="attached")
    route.continue_()


@contextmanager
def open_page(browser: Browser, host: Host) -> Iterator[Page]:
    with browser.new_context(base_url=host.url) as context:
        context.route(lambda url: not url.startswith(f"{host.url}/"), lambda route: route.abort())
        context.route("**/top-section/quick-actions.html", _after_the_menu)
        context.request.post("/login", form={**host.login})
        page = context.new_page()
        page.goto("/")
        yield page
