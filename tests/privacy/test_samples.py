"""Every release must open the stored sample of every format. `scripts/sample_store.py` writes one."""

import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from rig.host import Host
from rig.model.scripts import RULE, play
from rig.standin.launch import StandIn
from rig.traffic import settings
from usr.plugins.dspy_rlm.helpers.store.database import SCRIPTS, open_writer
from usr.plugins.dspy_rlm.helpers.store.state import State
from usr.plugins.dspy_rlm.helpers.values import Value

pytestmark = pytest.mark.parametrize("number", range(1, len(SCRIPTS) + 1))
LAYOUT = "SELECT type, name, sql FROM sqlite_master ORDER BY name"


def lay_out(number, state):
    """As a release of that format left its state folder."""
    with zipfile.ZipFile(Path(__file__).with_name("samples") / f"format-{number}.zip") as sample:
        sample.extractall(state.folder)
    (state.folder / "store.sqlite").rename(state.store)


def descendants(kind):
    return [each for child in kind.__subclasses__() for each in (child, *descendants(child))]


def test_it_upgrades_to_the_layout_of_a_new_store_and_every_record_loads(number, state, cli, tmp_path):
    lay_out(number, state)
    with closing(open_writer(state)) as db, closing(open_writer(State(tmp_path / "new"))) as new:
        advice = "Add a script to SCRIPTS. If this format was never released, run scripts/sample_store.py."
        assert db.execute(LAYOUT).fetchall() == new.execute(LAYOUT).fetchall(), advice
        for kind, body in db.execute("SELECT kind, body FROM records"):
            errors = []
            for each in (each for each in descendants(Value) if each.__name__ == kind):
                try:
                    each.model_validate_json(body)
                    break
                except ValueError as error:  # two modules may use one name
                    errors.append(error)
            else:
                pytest.fail(f"{kind} no longer loads: {errors}")
    cli("verify")


def test_a_host_serves_its_proven_guidance(number):
    host = Host(StandIn(), settings=settings("review"))
    lay_out(number, State(host.state_dir))
    with host:
        for project, guided in (("proven", True), ("undone", False)):
            host.say(chat := host.new_chat(project, chat=f"new-{project}"), play())
            assert (RULE in host.exchanges()[-1].prompt.system) == guided
        assert host.api("status", {"context_id": chat})["faults"] == {}
