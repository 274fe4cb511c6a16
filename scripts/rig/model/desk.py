"""An agent at the sample set's support desk, who knows a team only once its prompt names it."""

import re

import yaml

from checkout import ROOT
from rig.model.prompt import Prompt, Reply, answer, call

SAMPLE = ROOT / "samples" / "support-desk.yaml"
TASKS = {
    f"{task['instruction']}\n\n{task.get('context', '')}".strip(): task
    for task in yaml.safe_load(SAMPLE.read_text(encoding="utf-8"))["tasks"]
}
NOTES = {
    "Ledger": "Money goes to Ledger.",
    "Keyring": "Sign-ins go to Keyring.",
    "Dock": "Parcels go to Dock.",
}


def desk(prompt: Prompt) -> Reply | None:
    """It also reflects: one note for each team that the feedback names."""
    last = prompt.turns[-1].text
    if not prompt.from_agent and "beginning with ADD:" in last:
        return Reply("\n".join(f"ADD: {NOTES[team]}" for team in re.findall(r"exactly: (\w+)", last)))
    task = TASKS.get(prompt.message)
    if task is None:
        return None
    reference, judge = str(task["reference"]), task.get("judge")
    if reference in NOTES:
        return answer(reference if NOTES[reference] in prompt.system else "Support")
    if judge == "tool_called":
        return call(reference, query="weather")
    if "tool_results" in task and not prompt.step:
        return call("text_editor:read", path="/srv/opening-hours.txt")
    return answer("7 days, until 15:30" if judge == "regex" else reference)
