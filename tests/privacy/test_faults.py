import json
import subprocess
import sys

from checkout import ROOT


def bench(*arguments):
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/bench", *arguments, "--json"], stdout=subprocess.PIPE
    )
    return json.loads(done.stdout)


def test_one_fault_of_each_kind_breaks_no_promise():
    result = bench("faults", "--runs=17")
    assert (result["violated"], len(result["runs_by_fault"])) == ([], 17)
    assert result["commit_points_killed"] == 8  # one of each operation


def test_a_short_soak_counts_every_message():
    result = bench("soak", "--messages=500")
    assert (result["messages_counted"], result["chats_failed"], result["faults"]) == (500, 0, {})
