import subprocess
import sys
import time
from threading import Event

import psutil
import pytest

from checkout import ROOT
from usr.plugins.dspy_rlm.helpers.reasons import Reason
from usr.plugins.dspy_rlm.helpers.search.processes import Group

WITH_CHILD = "import subprocess, time; print(subprocess.Popen(['/bin/sleep', '300']).pid, flush=True); "


def start(folder, code, **changes):
    limits = {"seconds": 60, "megabytes": 200, "cancel": Event()} | changes
    return Group([sys.executable, "-c", code], variables={}, folder=folder, **limits)


def ends(pid):
    for _ in range(200):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize(
    ("code", "seconds", "reason"),
    [
        ("time.sleep(300)", 1.5, Reason.TIME_LIMIT),
        ("held = b'x' * (300 << 20); time.sleep(300)", 60, Reason.MEMORY_LIMIT),
        ("pass", 60, None),
    ],
)
def test_a_limit_or_the_commands_own_end_takes_its_children_along(tmp_path, code, seconds, reason):
    with start(tmp_path, WITH_CHILD + code, seconds=seconds) as group:
        assert ends(int(group.process.stdout.readline()))
    assert group.killed_for == reason


def test_the_clock_stops_while_the_command_waits_but_a_cancel_still_acts(tmp_path):
    cancel = Event()
    group = start(tmp_path, WITH_CHILD + "time.sleep(300)", seconds=0.3, cancel=cancel)
    with group, group.waiting():
        child = int(group.process.stdout.readline())
        time.sleep(0.6)
        cancel.set()
        assert ends(child)
    assert group.killed_for == Reason.CANCELLED


def test_nothing_outlives_a_host_that_is_killed():
    host_code = f"""
import checkout, sys, threading
from usr.plugins.dspy_rlm.helpers.search.processes import Group
group = Group([sys.executable, "-c", {WITH_CHILD + "time.sleep(300)"!r}], variables={{}}, folder=".",
              seconds=300, megabytes=200, cancel=threading.Event())
group.process.stdout.readline()
print("started", flush=True)
group.process.wait()
"""
    with subprocess.Popen([sys.executable, "-c", host_code], cwd=ROOT / "scripts", stdout=-1) as host:
        host.stdout.readline()
        family = psutil.Process(host.pid).children(recursive=True)
        host.kill()
    assert len(family) == 3
    assert all(ends(each.pid) for each in family)
