"""Many chats at once for a long time, under Autopilot: memory must stay flat and the store must level off."""

import argparse
import json
import sys
from typing import Any

import psutil

from benchmarks.faults.scratch import in_scratch_install

SAMPLES = 10
GROWTH_ALLOWED = 0.1  # over the second half


def _soak(chats: int, messages: int, days: float) -> dict[str, Any]:
    from benchmarks.faults.inside import ANSWER, CONFIG, STATE, Inside, cli, count, events
    from benchmarks.faults.promises import COUNTED
    from rig.traffic import settings

    CONFIG.write_text(json.dumps(settings("autopilot")))
    host, rounds = Inside(chats), -(-messages // (chats * SAMPLES))
    samples, sent, failed = [], 0, 0
    for _ in range(SAMPLES):
        for _ in range(rounds):
            failed += sum(bool(run.exception()) or run.result() != ANSWER for run in host.round())
            sent += chats
            host.offset = days * 86_400 * sent / messages
        host.settle(queued=False)  # a queued search may be waiting for the next day's budget
        sizes = {"memory_mb": psutil.Process().memory_info().rss, "store_mb": STATE.store.stat().st_size}
        samples.append({"messages": sent} | {name: round(size / 1e6, 1) for name, size in sizes.items()})
        print(samples[-1], file=sys.stderr)
    faults = host.status()["faults"]
    host.service.stop()
    middle, last = samples[SAMPLES // 2 - 1], samples[-1]
    growth = {name: round(last[name] / middle[name] - 1, 3) for name in ("memory_mb", "store_mb")}
    sound = not (failed or faults) and count(COUNTED) == sent and cli("verify")["ok"]
    return {
        "samples": samples,
        "second_half_growth": growth,
        "messages_counted": count(COUNTED),
        "chats_failed": failed,
        "activations": events("candidate_activated"),
        "faults": faults,
        "met": sound and max(growth.values()) <= GROWTH_ALLOWED,
    }


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench soak", description=__doc__)
    parser.add_argument("--chats", type=int, default=50)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--days", type=float, default=30, help="that pass on the plugin's clock meanwhile")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(argv)
    if min(arguments.chats, arguments.messages) < 1:
        parser.error("--chats and --messages must be at least 1")
    result = in_scratch_install(_soak, arguments.chats, arguments.messages, arguments.days)
    print(json.dumps(result, indent=None if arguments.json else 2))
    return int(not result["met"])
