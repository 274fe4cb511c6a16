"""The time that the plugin's hooks add to a chat, during a trial, on a new install and on a large one."""

import argparse
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from rig import recorded
from rig.host import Host, wait_for
from rig.real import AgentZero
from rig.standin.launch import StandIn
from rig.traffic import Traffic, settings

CHATS, FACTS = 1000, 1_000_000
TARGET_P50, TARGET_P99, TARGET_SPEEDUP = 300, 1000, 10
FILL = """
WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :each)
INSERT INTO steps (at, project, chat, message, position, depth, tool, result)
SELECT :at, project, chat, chat || (n / 10), n % 10, 0, 'text_editor', 'success' FROM scopes, numbers
"""


def measure(host: Host, messages: int) -> dict[str, float]:
    times = host.run(f"await inside['measure']({str(host.plugin_dir)!r}, {messages})")
    iteration = median(times["iteration"])
    return {
        "iteration_us_p50": round(iteration / 1000, 1),
        "iteration_us_p99": round(quantiles(times["iteration"], n=100)[-1] / 1000, 1),
        "message_start_and_end_us_p50": round(median(times["message"]) / 1000, 1),
        "baseline_us_p50": round(median(times["baseline"]) / 1000, 1),
        "speedup": round(median(times["baseline"]) / iteration, 1),
    }


def grow(host: Host) -> None:
    host.run(f"inside['open_chats']({CHATS}, 'demo')")
    measure(host, 2)  # a message sets up the project's other chats
    wait_for(lambda: recorded.rows(host, "SELECT count(*) FROM scopes") == [(CHATS,)], 120)
    ((now,),) = recorded.rows(host, "SELECT max(at) FROM steps")
    with closing(sqlite3.connect(host.state_dir / "dspy_rlm_v3.sqlite", timeout=30)) as db, db:
        db.execute(FILL, {"each": FACTS // CHATS, "at": now})


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench hooks", description=__doc__)
    parser.add_argument("--messages", type=int, default=200, help="of 10 iterations each, at each size")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(argv)
    with Host(AgentZero.given() or StandIn(), settings=settings("autopilot")) as host:
        traffic = Traffic(host)
        traffic.until_event("canary_started")
        host.run(f"inside = __import__('runpy').run_path({str(Path(__file__).with_name('inside.py'))!r})")
        small = measure(host, arguments.messages)
        grow(host)
        wait_for(lambda: host.api("status", {"context_id": traffic.chat})["plugin_state"] == "ready")
        large = measure(host, arguments.messages)
        faults = host.api("status", {"context_id": traffic.chat})["faults"]
    # The headline is the worse of the two sizes.
    result = {name: (min if name == "speedup" else max)(small[name], large[name]) for name in small}
    met = (
        result["iteration_us_p50"] <= TARGET_P50
        and result["iteration_us_p99"] <= TARGET_P99
        and result["speedup"] >= TARGET_SPEEDUP
        and not [name for name in faults if not name.startswith("service.SQLITE_BUSY")]  # from `grow`
    )
    if arguments.json:
        print(json.dumps({"host": host.kind, **result, "small": small, "large": large, "faults": faults}))
    else:
        print(f"{host.kind + ' host':32}{'new':>10}{f'{CHATS} chats, {FACTS} facts':>30}")
        for name in small:
            print(f"{name:32}{small[name]:10}{large[name]:30}")
        print("Targets met." if met else f"A target was missed. Faults: {faults}")
    return 0 if met else 1
