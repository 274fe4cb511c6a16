"""Takes the real plugin through its whole loop, and tells what happened."""

import argparse
import json
import signal
from collections.abc import Sequence
from contextlib import suppress

from rig.host import Host
from rig.real import AgentZero
from rig.standin.launch import StandIn
from rig.traffic import CHAT_LENGTH, Sent, Traffic, settings

AFTERWARDS = 40  # messages under the active rule, before the model changes


def mistake_rate(sent: Sequence[Sent]) -> float:
    return round(sum(each.erred for each in sent) / len(sent), 3)


def tell(text: str) -> None:
    print(text, flush=True)


def run_story(host: Host) -> dict[str, object]:
    traffic = Traffic(host)
    tell(f"\n1. Chats of {CHAT_LENGTH} messages, in Autopilot. The model often invents a tool.")
    noticing = traffic.until_event("canary_started")
    rule = traffic.status()["trial"]["guidance"]
    tell(f"   After {len(noticing)} messages the plugin proposes this:")
    tell("\n".join(f"     | {line}" for line in rule.splitlines()))

    tell("\n2. The rule is trialled: each message gets it or not, by a keyed draw.")
    trial = traffic.until_event("candidate_activated")
    without = [each for each in noticing + trial if not each.ruled]
    tell(f"   After {len(trial)} messages the trial has passed, and the rule is active.")

    tell("\n3. Every chat in the project now has it, but for a small holdout.")
    end = len(traffic.sent) + AFTERWARDS
    ruled = [each for each in traffic.until(lambda: len(traffic.sent) >= end) if each.ruled]
    before, after = mistake_rate(without), mistake_rate(ruled)
    tell(f"   Messages with a mistake, without the rule: {before:.0%} of {len(without)}.")
    tell(f"   With it: {after:.0%} of {len(ruled)}.")
    activated = bool(traffic.status()["guidance"])

    tell("\n4. The model changes, and now does worse with the rule than without it.")
    drifting = traffic.until_event("predecessor_restored", drift=True)
    traffic.new_chat()
    rolled_back = not traffic.send().ruled
    tell(f"   After {len(drifting)} messages the monitor has rolled it back, and new chats go without it.")
    return {
        "host": host.kind,
        "activated": activated,
        "rolled_back": rolled_back,
        "mistake_rate_before": before,
        "mistake_rate_after": after,
        "messages": {"to_propose": len(noticing), "to_activate": len(trial), "to_roll_back": len(drifting)},
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/demo",
        description=__doc__,
        epilog="With AGENT_ZERO_ROOT and AGENT_ZERO_PYTHON set, it runs on a copy of that Agent Zero.",
    )
    parser.add_argument("--serve", action="store_true", help="leave the dashboard up on loopback")
    parser.add_argument("--json", action="store_true", help="end with one line of JSON")
    arguments = parser.parse_args()
    try:
        install = AgentZero.given()
    except ValueError as error:
        parser.error(str(error))
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    tell(f"Starting {'a scratch copy of Agent Zero' if install else 'the stand-in host'} with the plugin.")
    tell("The model is scripted, so this shows the mechanism, not a real gain.")
    tell("Statistics and thresholds are the defaults. Only the clock runs fast: 20 messages are a day.")
    with Host(install or StandIn(), settings=settings("autopilot")) as host:
        result = run_story(host)
        if arguments.serve:
            tell(f"\nThe dashboard is under Self-Improvement in the sidebar at {host.url}")
            tell("Sign in as {username} with the password {password}. Ctrl+C ends it.".format(**host.login))
        if arguments.json:
            tell(json.dumps(result))
        if arguments.serve:
            with suppress(KeyboardInterrupt):
                signal.pause()
    return 0 if result["activated"] and result["rolled_back"] else 1
