import json

import pytest

from usr.plugins.dspy_rlm.helpers.authority.grants import Holder
from usr.plugins.dspy_rlm.helpers.evidence.facts import Origin
from usr.plugins.dspy_rlm.helpers.lifecycle import fixtures, patches
from usr.plugins.dspy_rlm.helpers.lifecycle.commands import act
from usr.plugins.dspy_rlm.helpers.lifecycle.desk import Desk
from usr.plugins.dspy_rlm.helpers.privacy.vault import open_vault
from usr.plugins.dspy_rlm.helpers.settings import parse
from usr.plugins.dspy_rlm.helpers.store import fixtures as stored
from usr.plugins.dspy_rlm.helpers.store import pools
from usr.plugins.dspy_rlm.helpers.store.state import State
from usr.plugins.dspy_rlm.helpers.tasks import files


class Project:
    """One project with one pool, in a store of its own and with no host."""

    def __init__(self, folder):
        settings = parse({"automation": {"mode": "autopilot", "authority_consent_revision": 2}})
        self.state = State(folder / "state")
        self.desk = Desk(self.state, settings, 1000.0)
        with self.desk.writing() as install:
            place = install.keys.names.place(Origin("alpha", "chat", "model"))
            self.ref, self.pool = place.project, pools.ensure_pool(install.db, place, False, 0).ref

    def act(self, action, target=None, holder=Holder.PERSON):
        with self.desk.writing() as install:
            return act(install, holder, action, self.ref, self.pool, None, target).reason

    def stage(self, tasks):
        file = files.read("tasks.json", json.dumps(tasks).encode())
        return fixtures.stage(self.state, self.ref, file, "operator_authored", self.desk.now)

    def admit(self, tasks):
        handle = self.stage(tasks)
        for action in ("fixture_draft", "fixture_review", "fixture_admit"):
            self.act(action, handle)
        return handle

    def rows(self):
        with self.desk.writing() as install:
            return stored.of_project(install.db, self.ref)

    def tasks(self):
        with self.desk.writing() as install, open_vault(self.state) as vault:
            return {
                task.id: task
                for task in fixtures.contents(vault, fixtures.admitted(install, self.ref)).values()
            }

    def save(self, **draft):
        with open_vault(self.state, write=True) as vault:
            return patches.save(vault, self.pool, patches.Draft(**draft))

    def slots(self):
        with self.desk.writing() as install:
            return pools.slots(install.db, self.pool)

    def on_disk(self):
        return b"".join(path.read_bytes() for path in self.state.folder.rglob("*") if path.is_file())


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def task():
    return lambda name, **fields: (
        {"id": str(name), "instruction": f"Say {name}.", "reference": "yes"} | fields
    )
