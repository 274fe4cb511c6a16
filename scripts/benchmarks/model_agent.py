"""Any OpenAI-compatible model as an agent, under a system prompt short enough for a small one."""

import json
import os
import urllib.request
from collections.abc import Sequence
from pathlib import Path

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.guidance.catalogue import estimate_tokens
from usr.plugins.dspy_rlm.helpers.replay.model import Call, Misformatted, Outage, Turn
from usr.plugins.dspy_rlm.helpers.tasks.scoring import Tested
from usr.plugins.dspy_rlm.helpers.values import digest

SYSTEM = """\
You are an autonomous agent on a Linux machine. Solve the user's task with tools, one call in each reply.

## Reply format
Reply with one JSON object and nothing else:
{"thoughts": ["why this step"], "headline": "short summary", "tool_name": "name of the tool", \
"tool_args": {"argument name": "value"}}

## Tools
### code_execution_tool
Runs a command or a script. Arguments: runtime (terminal, python, nodejs, or output to wait for running \
work), code, session (default 0), reset (true kills the session first).
### input
Types into a program that is waiting in the terminal. Arguments: keyboard, session.
### text_editor
Works on text files. Arguments: action (read, write or patch), path, content (for write), old_text and \
new_text or edits [{from, to, content}] (for patch).
### search_engine
Searches the web. Arguments: query.
### response
Gives the final answer and ends the task. Arguments: text."""

MAX_OUTPUT = 256  # tokens
TOOLS = ("code_execution_tool", "input", "text_editor", "search_engine", "response")
NOTICES = {
    Kind.UNKNOWN_TOOL: f"Tool not found. The tools are: {', '.join(TOOLS)}.",
    Kind.TERMINAL_HANG: "[SYSTEM: No new output for 15 seconds. The process might be still running.]",
    Kind.BUSY_TERMINAL: "[SYSTEM: Session 0 might be still running. Wait for it or reset it.]",
    Kind.INPUT_PROMPT: "[SYSTEM: The program seems to be waiting for an answer.]",
    Kind.MISFORMATTED_REPLY: "That reply was not in the required JSON format.",
    Kind.REPEATED_REPLY: "That reply was the same as the one before. Do something else.",
}
_JSON = json.JSONDecoder(strict=False)


class Endpoint:
    """Replay's `Model`. It reads replies as Agent Zero v2 does, except that it repairs no broken JSON."""

    tools = TOOLS

    def __init__(self, base_url: str, name: str, saved: Path | None, max_output: int = MAX_OUTPUT) -> None:
        """With a folder `saved`, each reply is kept there, and the same request is never sent twice."""
        self.url = f"{base_url.rstrip('/')}/chat/completions"
        self.name, self.saved, self.max_output = name, saved, max_output
        if saved:
            saved.mkdir(parents=True, exist_ok=True)

    def complete(self, turns: Sequence[tuple[str, str]]) -> str:
        messages = [{"role": role, "content": text} for role, text in turns]
        body = json.dumps(
            {"model": self.name, "temperature": 0, "max_tokens": self.max_output, "messages": messages}
        )
        if self.saved is None:
            return self._post(body)
        path = self.saved / digest(self.url, body)
        if not path.exists():
            path.write_text(self._post(body), encoding="utf-8")
        return path.read_text(encoding="utf-8")

    def _post(self, body: str) -> str:
        headers = {"Content-Type": "application/json"}
        if key := os.environ.get("MODEL_API_KEY"):
            headers["Authorization"] = f"Bearer {key}"
        try:
            request = urllib.request.Request(self.url, body.encode(), headers)
            with urllib.request.urlopen(request, timeout=1800) as response:
                return str(json.load(response)["choices"][0]["message"]["content"] or "")
        except (OSError, ValueError, LookupError) as error:
            raise Outage(f"{self.url} gave no completion: {error}") from error

    def ask(self, guidance: str, turns: Sequence[Turn]) -> str:
        reply = self.complete([("system", f"{SYSTEM}\n\n{guidance}".strip()), *map(_message, turns)]).strip()
        try:  # the host stops reading at the end of a call
            call = reply[: _JSON.raw_decode(reply)[1]]
        except ValueError:
            return reply
        return call if _call(call) else reply

    def parse(self, text: str) -> Call | None:
        call = _call(text)
        if call is None and "```" in text and _call(text[text.find("{") : text.rfind("}") + 1]):
            raise Misformatted
        return call


def _call(text: str) -> Call | None:
    try:
        request = _JSON.decode(text)
    except ValueError:
        return None
    match request:
        case {"tool_name": str(name), "tool_args": dict(arguments)}:
            tool, _, action = name.partition(":")
            return Call(tool, {"action": action} | arguments if action else arguments)
    return None


def _message(turn: Turn) -> tuple[str, str]:
    if turn.role == "agent":
        return "assistant", turn.text
    text = f"{turn.text}\n\n{NOTICES.get(turn.failure, '') if turn.failure else ''}".strip()
    shown = {
        "user": {"user_message": text},
        "warning": {"system_warning": text},
        "tool": {"tool_name": turn.tool, "tool_result": text},
    }
    return "user", json.dumps(shown[turn.role])


def tested(base_url: str, name: str, grader: str | None, max_output_tokens: int) -> Tested:
    model, grading = (Endpoint(base_url, each or name, None, max_output_tokens) for each in (name, grader))
    setup = digest(base_url, grader or name, SYSTEM, str(max_output_tokens))
    return Tested(model, grading.complete, name, setup, estimate_tokens(SYSTEM))
