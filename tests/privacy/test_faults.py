import json
import subprocess
import sys

import pytest

from checkout import ROOT
from rig.real import AgentZero


@pytest.fixture
def bench(install, monkeypatch):
    kind = "real" if isinstance(install, AgentZero) else "stand-in"
    if kind == "stand-in":
        for name in ("AGENT_ZERO_ROOT", "AGENT_ZERO_PYTHON"):
            monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        command = [sys.executable, ROOT / "scripts/bench", *arguments, "--json"]
        result = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        assert result["host"] == kind
        return result

    return run


def test_one_fault_of_each_kind_breaks_no_promise(bench):
    result = bench("faults", "--runs=18")
    assert (result["violated"], len(result["runs_by_fault"])) == ([], 18)
    assert result["commit_points_killed"] == 8  # one of each operation


def test_a_short_soak_counts_every_message(bench):
    result = bench("soak", "--messages=500")
    assert (result["messages_counted"], result["chats_failed"], result["faults"]) == (500, 0, {})
