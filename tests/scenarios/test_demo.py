import json
import os
import subprocess

from checkout import ROOT


def test_the_demo_ends_with_its_figures():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AGENT_ZERO_")}
    output = subprocess.check_output([ROOT / "scripts/demo", "--json"], env=environment, text=True)
    result = json.loads(output.splitlines()[-1])
    assert (result["host"], result["activated"], result["rolled_back"]) == ("stand-in", True, True)
    assert result["mistake_rate_after"] < result["mistake_rate_before"]
    assert "not a real gain" in output
