"""A person's day with the learner: short chats in one project."""

from collections.abc import Callable
from typing import NamedTuple

from rig import recorded
from rig.host import Host, HostError, wait_for
from rig.model.prompt import Json
from rig.model.scripts import DRIFT, RULE

CHAT_LENGTH = 5
SECONDS_APART = 86_400 / 20  # twenty messages a day
BUSY = ("step_due", "search_due", "work_enqueued", "search_running")
CATCH_UP = "__import__('sys').modules['dspy_rlm_running'].service.catch_up()"


def settings(mode: str, **automation: object) -> Json:
    """What the settings page saves when a person selects this mode."""
    return {"automation": {"mode": mode, "authority_consent_revision": 2, **automation}}


class Sent(NamedTuple):
    """One message as the model saw it, whatever the plugin recorded."""

    ruled: bool
    erred: bool


class Traffic:
    def __init__(self, host: Host, project: str | None = "demo") -> None:
        self.host, self.project = host, project
        self.sent: list[Sent] = []
        self.chat = ""
        self._left = 0

    def new_chat(self) -> None:
        self.chat, self._left = self.host.new_chat(self.project), CHAT_LENGTH

    def send(self, *, drift: bool = False) -> Sent:
        if not self._left:
            self.new_chat()
        self._left -= 1
        before = len(self.host.model.log)
        text = f"Read my notes, please ({len(self.sent)}). {DRIFT * drift}".strip()
        self.host.say(self.chat, text)
        calls = [each.prompt for each in self.host.model.log[before:] if each.prompt.message == text]
        self.sent.append(Sent(RULE in calls[-1].system, erred=len(calls) > 2))
        return self.sent[-1]

    def until(self, done: Callable[[], bool], *, drift: bool = False, limit: int = 400) -> list[Sent]:
        """Send chats until `done`, at a person's pace on the plugin's clock. Returns what was sent."""
        first = len(self.sent)
        while not (self.chat and done()):
            if len(self.sent) - first >= limit:
                raise HostError(f"Not done after {limit} messages: {self.status()}")
            self.new_chat()
            for _ in range(CHAT_LENGTH):
                self.send(drift=drift)
                self.settle()  # or timing would decide with which message a trial begins and ends
            self.host.advance_clock(CHAT_LENGTH * SECONDS_APART)
            self.settle()
        return self.sent[first:]

    def until_event(self, code: str, *, drift: bool = False) -> list[Sent]:
        return self.until(lambda: code in self.events(), drift=drift)

    def settle(self) -> None:
        """Wait until the plugin has stored the chat's messages and acted on them."""
        self.host.run(CATCH_UP)
        recorded.messages(self.host, self.chat, CHAT_LENGTH - self._left)
        if self.status()["cycle_state"] in BUSY:
            wait_for(lambda: self.status()["cycle_state"] not in BUSY, 120)
            self.host.run(CATCH_UP)  # the store is ahead of what hooks serve until the tick ends

    def status(self) -> Json:
        reply: Json = self.host.api("autopilot_status", {"context_id": self.chat})
        return reply

    def events(self) -> list[str]:
        return [event["reason_code"] for event in self.status()["recent_activity"]]
