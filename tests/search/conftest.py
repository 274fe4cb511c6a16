from threading import Event

import pytest

from environment import CACHE
from usr.plugins.dspy_rlm.helpers.search.environment import Environment


@pytest.fixture(scope="session")
def worker():
    environment = Environment(CACHE)
    assert environment.build(Event()).state == "ready", environment.log.read_text()
    return environment
