"""Each host offers all that the plugin takes from it."""

from checkout import ROOT
from rig.host import wait_for
from rig.model.prompt import answer, call
from rig.model.scripts import play

PACKAGE = "usr.plugins.dspy_rlm.helpers"


def test_every_module_that_touches_the_host_imports(host):
    for path in (ROOT / "helpers/host").glob("[!_]*.py"):
        if path.stem == "standalone" and host.kind == "stand-in":  # it loads the real host without its server
            continue
        assert host.run(f"import {PACKAGE}.host.{path.stem} as module; module.__name__").endswith(path.stem)


def test_a_mistake_is_seen_without_a_fault(host):
    chat = host.new_chat("alpha")
    host.say(chat, play(call("read_file"), answer()))

    def kinds():
        return (
            host.api("autopilot_status", {"context_id": chat}).get("project_counts", {}).get("failure_kinds")
        )

    assert wait_for(kinds) == {"unknown_tool": 1}
    assert host.api("status", {"context_id": chat})["faults"] == {}


def test_replay_reaches_the_model(host):
    host.new_chat("alpha")
    tools, reply, completion = host.run(f"""
        import asyncio
        from {PACKAGE}.host.replay import HostModel
        from {PACKAGE}.replay.model import Turn

        def replay():
            model = HostModel("alpha", max_output_tokens=100)
            reply = model.ask("A rule.", [Turn("user", {play(answer("Replayed."))!r})])
            return model.tools, reply, model.completion([("user", "Hello")]).send()

        await asyncio.to_thread(replay)
    """)
    assert "text_editor" in tools
    assert (reply, completion) == (answer("Replayed.").text, "Scripted chat")
    assert host.exchanges()[-1].prompt.system.endswith("A rule.")
