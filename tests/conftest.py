from contextlib import ExitStack
from threading import Event

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

import checkout  # noqa: F401
from environment import CACHE
from rig.browser import find_chromium
from rig.host import Host
from rig.real import NOT_GIVEN, AgentZero
from rig.standin.launch import StandIn
from rig.world import World
from usr.plugins.dspy_rlm.helpers.search.environment import Environment

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def agent_zero():
    return AgentZero.given() or pytest.skip(NOT_GIVEN)


@pytest.fixture(scope="module", params=["stand-in", "real"])
def install(request):
    """Each kind of host in turn. `Host(install, ...)` starts one."""
    return StandIn() if request.param == "stand-in" else request.getfixturevalue("agent_zero")


@pytest.fixture(scope="module")
def host(install):
    """Each kind of host with the plugin, shared by the module's tests."""
    with Host(install) as running:
        yield running


@pytest.fixture(scope="module")
def real_host(agent_zero):
    """The real host with the plugin and the MCP server `rig`, shared by the module's tests."""
    with Host(agent_zero, mcp=True) as running:
        yield running


@pytest.fixture
def start_host(install):
    """Starts hosts for one test alone, with the options of `Host`."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Host(install, **options))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = find_chromium(playwright) or pytest.skip("no Chromium: install it, or put it on the PATH")
        with playwright.chromium.launch(executable_path=path) as running:
            yield running


@pytest.fixture(scope="session")
def worker():
    environment = Environment(CACHE)
    assert environment.build(Event()).state == "ready", environment.log.read_text()
    return environment


@pytest.fixture
def world(tmp_path):
    """An install in Review with no host, whose chats a1, a2 and b1 have each had a message."""
    made = World(tmp_path)
    for chat in ("a1", "a2", "b1"):
        made.say(chat)
    yield made
    made.db.close()
