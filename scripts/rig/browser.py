"""A browser that is signed in to a host and can reach nothing else."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, Playwright

from rig.host import Host


def find_chromium(playwright: Playwright) -> str | None:
    names = [playwright.chromium.executable_path, "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def open_page(browser: Browser, host: Host) -> Iterator[Page]:
    with browser.new_context(base_url=host.url) as context:
        context.route(lambda url: not url.startswith(f"{host.url}/"), lambda route: route.abort())
        context.request.post("/login", form={**host.login})
        page = context.new_page()
        page.goto("/")
        yield page
