"""The model's behaviours. A script maps a prompt to a reply, or to None if the prompt is not for it."""

import base64
import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import asdict, replace

from rig.model.analyst import dspy_reply
from rig.model.drills import drill_reply
from rig.model.prompt import Prompt, Reply, answer, call

Script = Callable[[Prompt], Reply | None]

NOTES = "notes.txt"  # every host has this file in its working directory
RULE = "exact name from the tool list"
DRIFT = "[[drift]]"
PLAYLIST = re.compile(r"\[\[play:([\w=-]+)\]\]")
MISTAKE_RATES = {  # by (the rule is in force, the message carries DRIFT)
    (False, False): 0.5,
    (True, False): 0.05,
    (False, True): 0.5,
    (True, True): 0.9,
}


def play(*replies: Reply | str, text: str = "Please do this.") -> str:
    """A message that gets these replies in order, and after them `answer()`. A string is sent verbatim."""
    playlist = [asdict(Reply(reply) if isinstance(reply, str) else reply) for reply in replies]
    return f"{text} [[play:{base64.urlsafe_b64encode(json.dumps(playlist).encode()).decode()}]]"


def slow(reply: Reply, seconds: float) -> Reply:
    return replace(reply, delay=seconds)


def flaky(reply: Reply, status: int = 429, failures: int = 1) -> Reply:
    return replace(reply, status=status, failures=failures)


def playback(prompt: Prompt) -> Reply | None:
    if not (found := PLAYLIST.search(prompt.message)):
        return None
    playlist = json.loads(base64.urlsafe_b64decode(found[1]))
    return Reply(**playlist[prompt.step]) if prompt.step < len(playlist) else answer()


def errs(message: str, *, ruled: bool) -> bool:
    """Whether the learner invents a tool on this message."""
    draw = int.from_bytes(hashlib.sha256(message.encode()).digest()[:8]) / 2**64
    return draw < MISTAKE_RATES[ruled, DRIFT in message]


def learner(prompt: Prompt) -> Reply | None:
    """Reads a file and answers, but first invents a tool on some messages."""
    if not prompt.from_agent:
        return None
    if "Nudged" in prompt.message:
        return answer()
    if "text_editor:read" in prompt.system:  # as Agent Zero v1 spells it
        read = call("text_editor:read", path=NOTES)
    else:
        read = call("text_editor", action="read", path=NOTES)
    steps = [read]
    if errs(prompt.message, ruled=RULE in prompt.system):
        steps.insert(0, call("read_file", path=NOTES))
    return steps[prompt.step] if prompt.step < len(steps) else answer("I have read the notes.")


def searcher(prompt: Prompt) -> Reply | None:
    """Answers the worker's DSPy calls, and the drills, on which it shares the learner's weakness."""
    said = [turn.text for turn in prompt.turns if turn.role == "assistant"]
    text = drill_reply(prompt.message, said, invents=RULE not in prompt.system)
    text = text or dspy_reply(prompt.system, prompt.turns[-1].text)
    return Reply(text) if text else None


# The first script that replies wins. What none of them takes is a utility call.
SCRIPTS: list[Script] = [playback, searcher, learner]
UTILITY_REPLY = Reply("Scripted chat")
