import re

from checkout import ROOT


def test_the_worked_example_runs(host):
    chat = host.new_chat("example")
    host.say(chat, "Read the notes.")
    host.command(chat, "safety_bypass")
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.DOTALL)
    exec(example, {"http": host.http, "chat": chat})
    assert host.api("status", {"context_id": chat})["activation_scope"]["pinned"]
