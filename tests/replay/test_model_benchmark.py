import json

import pytest

from benchmarks.model import difference, main, placebo
from rig.model.prompt import Reply, call, outage
from rig.model.scripts import RULE
from rig.model.server import Model
from usr.plugins.dspy_rlm.helpers.replay.case import Partition
from usr.plugins.dspy_rlm.helpers.replay.drills import drills
from usr.plugins.dspy_rlm.helpers.replay.play import Played

CASES = {case.request: case for partition in Partition for case in drills(partition)}


@pytest.fixture
def server():
    model = Model()
    yield model
    model.close()


def test_a_planted_cure_is_found_and_measured_against_both_controls(server, capsys):
    def agent(prompt):
        if not (case := CASES.get(prompt.message)):
            return None
        if RULE not in prompt.system:
            return call("invented")
        tool, arguments = (*case.steps, case.check)[prompt.step - len(case.history)].example
        return Reply(call(tool, **arguments).text + " And some more text.")

    server.scripts.insert(0, agent)
    arguments = ["--base-url", server.url, "--model", "scripted", "--settings", '{"rlm": {"max_iters": 1}}']
    assert main([*arguments, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["passed"] == {"none": 0, "guidance": len(drills(Partition.HOLDOUT)), "placebo": 0}
    guidance = result["search"]["candidate"]["profile"]["guidance"]
    assert len(placebo(guidance)) == len(guidance)
    assert any(exchange.prompt.system.endswith(placebo(guidance).strip()) for exchange in server.log)


def test_an_outage_gives_an_error_and_no_figures(server, capsys):
    server.scripts.insert(0, lambda prompt: outage())
    assert main(["--base-url", server.url, "--model", "scripted"]) == 1
    shown = capsys.readouterr()
    assert (shown.out, "500" in shown.err) == ("", True)


def test_a_gain_in_one_family_alone_has_an_interval_that_reaches_zero():
    cases = drills(Partition.HOLDOUT)
    ours = [Played(case.family == cases[0].family, None, "", 1) for case in cases]
    gain = difference(cases, ours, [Played(False, None, "", 1)] * len(cases))
    assert (gain["won"], gain["lost"]) == (4, 0)
    assert gain["interval"][0] == 0 < gain["points"] < gain["interval"][1]
