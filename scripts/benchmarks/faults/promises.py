"""The traffic that a fault meets, and what must be true after it and a restart."""

import time
from collections.abc import Callable
from concurrent.futures import as_completed

from benchmarks.faults.forks import Fork, require, tell
from benchmarks.faults.inside import ANSWER, STATE, Inside, cli, count
from rig.host import HostError

FEWEST_FACTS, MOST_FACTS = 2, 5  # of a message: itself, up to three steps, and its place in a trial
COUNTED = "SELECT coalesce(sum(count), 0) FROM daily_messages"
KEPT = "SELECT count(*) FROM messages WHERE ending NOT IN ('outage', 'lost')"
SCORED = "SELECT count(*) FROM exposures WHERE scored"
TALLIED = """SELECT coalesce(sum(
    json_extract(tally, '$[0][0]') + json_extract(tally, '$[1][0]')), 0) FROM trials"""
_LIVE = "project IN (SELECT project FROM pools)"  # a migration's steps have no project here
STEPS_COUNTED = f"SELECT coalesce(sum(count), 0) FROM daily_steps WHERE {_LIVE}"
STEPS_KEPT = f"SELECT count(*) FROM steps WHERE {_LIVE}"
# A message's outcome counts its steps, except the error of a host that cannot write files of its own.
SHORT_OF_STEPS = f"""{KEPT} AND json_extract(outcome, '$[1]')
    != (SELECT count(*) FROM steps WHERE message = ref AND kind IS NOT 'host_error')"""


def chat(host: Inside, drift: bool = False) -> None:
    tell("started", len(host.chats))
    for run in as_completed(host.round(drift)):
        require(run.exception() is None and run.result() == ANSWER, "a chat failed")
        tell("answered", time.monotonic())


def press(host: Inside, action: str) -> None:
    try:
        tell("acknowledged", host.command("chat0", action)["receipt_ref"])
    except HostError as refusal:
        if "scope_revision_conflict" not in str(refusal):
            raise
        press(host, action)  # Autopilot got there first, so look again as a person would


def restart(
    before: int,
    fork: Fork,
    then: Callable[[Inside], object] = bool,
    *,
    damaged: bool = False,
    unwritable: bool = False,
) -> float:
    """Start again and check every promise. Returns the age, at the kill, of the oldest fact that was lost.

    `before` is the number of messages that the store had counted when `fork` started. Older facts may be lost
    only if the kill came while the store was `unwritable`, and then they must be counted.
    """
    started, answered, killed = sum(fork.told["started"]), fork.told["answered"], fork.told["killed"]

    def work() -> None:
        host = Inside()
        host.service.catch_up()
        require(STATE.damaged_stores() == damaged == host.status()["damaged_stores"], "set aside wrongly")
        stored = count(COUNTED) - (0 if damaged else before)
        require(stored <= started, "a message was counted twice")
        if not damaged:
            lost = answered[stored:]
            require(stored >= 0 and (killed or not lost), f"{len(lost)} messages were lost with no kill")
            dropped, unstored = host.status()["faults"].get("facts_dropped", 0), started - stored
            require(dropped <= MOST_FACTS * unstored, f"{dropped} facts were wrongly counted as lost")
            if unwritable:
                overdue = sum(killed[0] - at > 1 for at in lost)
                require(dropped >= FEWEST_FACTS * overdue, f"{overdue} messages were lost uncounted")
            else:
                tell("age", age := killed[0] - lost[0] if lost else 0)
                require(age <= 1, f"a kill lost facts that were {age:.1f} s old")
            for receipt in fork.told["acknowledged"]:
                require(count("SELECT count(*) FROM receipts WHERE ref = ?", receipt), "a command was lost")
        host.offset = 3600  # past the lease of a job that was killed
        host.service.catch_up()
        host.offset += 600  # and past the wait before its next attempt
        then(host)
        host.settle()
        _goes_on(host, expired=bool(fork.told["expired"]), damaged=damaged)

    return float(max(Fork(work).wait().told["age"], default=0))


def _goes_on(host: Inside, expired: bool, damaged: bool) -> None:
    before = count(COUNTED)
    chat(host)
    host.service.catch_up()
    require((status := host.status())["plugin_state"] == "ready", f"not ready after a restart: {status}")
    host.service.stop()
    require(count(COUNTED) == before + len(host.chats), "new messages were not counted exactly once")
    if not expired:
        require(count(COUNTED) == count(KEPT), "the daily counts differ from the messages")
        require(count(STEPS_COUNTED) == count(STEPS_KEPT), "the daily counts differ from the steps")
        require(damaged or not count(SHORT_OF_STEPS), "a message lacks some of its steps")
        require(count(TALLIED) == count(SCORED), "a trial's tally differs from its exposures")
    require((reply := cli("verify"))["ok"], f"verify failed: {reply.get('message')}")
