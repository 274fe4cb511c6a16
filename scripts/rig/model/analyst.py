"""Scripted replies to the worker's DSPy calls. They hold no answers: RLM's code has to find its own."""

import json
import re

EXPLORE = """\
from collections import Counter
kinds, pairs = Counter(), Counter()
for message in messages:
    failed = [step["kind"] for step in message if step["kind"]]
    kinds.update(set(failed))
    pairs.update(set(zip(failed, failed[1:])))
print(kinds.most_common(5), pairs.most_common(5))"""
SUBMIT = (
    'SUBMIT([{"kind": kind, "after": after} for (after, kind), n in pairs.items() if n > 0.7 * kinds[kind]])'
)


def dspy_reply(system: str, user: str) -> str | None:
    """None if the prompt is not the worker's."""
    if "[[ ## code ## ]]" in system:
        code = EXPLORE if "[[ ## iteration ## ]]\n1/" in user else SUBMIT
        return _fields(plan="Count which failure follows which.", code=f"```python\n{code}\n```")
    if "[[ ## tally ## ]]" in system:
        commonest = json.loads(re.findall(r"^\{.*\}$", user, re.MULTILINE)[0])
        del commonest["messages"]
        return _fields(findings=json.dumps([commonest]))
    if "[[ ## ranking ## ]]" in system:  # knowing nothing of the agent, it keeps the menu's order
        return _fields(ranking="[1]")
    return None


def _fields(**fields: str) -> str:
    return "".join(f"[[ ## {name} ## ]]\n{text}\n\n" for name, text in (fields | {"completed": ""}).items())
