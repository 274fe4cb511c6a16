import json

import pytest

from usr.plugins.dspy_rlm.helpers.cli.main import main
from usr.plugins.dspy_rlm.helpers.store.state import State


@pytest.fixture
def state(tmp_path):
    """An install's state folder. Its host has saved `chat0` in the project `alpha`."""
    chat = tmp_path / "usr/chats/chat0/chat.json"
    chat.parent.mkdir(parents=True)
    chat.write_text(json.dumps({"id": "chat0", "data": {"project": "alpha"}}))
    folder = tmp_path / "usr/plugins/dspy_rlm/state"
    folder.mkdir(parents=True)
    return State(folder)


@pytest.fixture
def cli(state, capsys):
    """Runs a subcommand on `state`, and returns its reply. `fails` is the reason that is expected."""

    def run(name, *flags, fails=None):
        status = main([name, "--state", str(state.folder), *map(str, flags)])
        printed = capsys.readouterr()
        reply = json.loads(printed.err or printed.out)
        assert (status, reply.get("reason_code")) == (int(bool(fails)), fails), reply
        return reply

    return run
