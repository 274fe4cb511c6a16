#!/usr/bin/env python3
"""Write tests/privacy/samples/format-N.zip: the backup of an install that has been through everything.

Run it when a release brings a new format. The sample of a format that was released must never change.
"""

import environment
from checkout import ROOT


def main() -> None:
    from rig import original, recorded
    from rig.host import Host
    from rig.standin.launch import StandIn
    from rig.traffic import Traffic, settings
    from usr.plugins.dspy_rlm.helpers.privacy.runs import CUTOVER_WORD
    from usr.plugins.dspy_rlm.helpers.store.database import SCRIPTS

    with Host(StandIn(), settings=settings("autopilot")) as host:

        def run(*arguments: object) -> None:
            assert (reply := recorded.cli(host, *arguments))["ok"], reply

        original.write_runtime(host.state_dir, 10)
        run("migration-start")
        run("migration-confirm-cutover", "--confirm", CUTOVER_WORD)
        undone, proven = Traffic(host, "undone"), Traffic(host, "proven")
        for traffic in (undone, proven):
            traffic.until_event("candidate_activated")
        host.command(undone.chat, "rollback")
        host.command(undone.chat, "ban", rule="use_listed_tools")
        host.command(undone.chat, "safety_bypass")
        host.command(proven.chat, "pin")
        run("backup", "--output", made := host.home / "sample.zip")
        (sample := ROOT / f"tests/privacy/samples/format-{len(SCRIPTS)}.zip").parent.mkdir(exist_ok=True)
        sample.write_bytes(made.read_bytes())
        print(sample)


if __name__ == "__main__":
    environment.enter()
    main()
