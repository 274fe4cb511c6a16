"""The stand-in host, the scripted model and the plugin in this very process. No socket is opened."""

import asyncio
import io
import json
import random
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import httpx

from rig.host import Host, wait_for
from rig.model import wire
from rig.model.prompt import Json, Prompt
from rig.model.scripts import DRIFT, NOTES, SCRIPTS, UTILITY_REPLY, learner
from rig.standin import context, extension, models, names, web
from rig.standin.agent import AgentConfig, UserMessage
from usr.plugins.dspy_rlm.helpers.cli.main import main
from usr.plugins.dspy_rlm.helpers.store.database import reading, scalar
from usr.plugins.dspy_rlm.helpers.store.state import PLUGIN, State

STATE = State()
CONFIG = PLUGIN / "config.json"
ASKED, ANSWER = "Read my notes, please", "I have read the notes."

# Loaded once, here, so that a fork starts at once. A fork would not inherit the chat loop's thread.
Path(NOTES).write_text("Water the plants on Friday.\n")
names.publish()
import_module("usr.plugins.dspy_rlm.helpers.host.plugin")
observer = import_module("usr.plugins.dspy_rlm.helpers.host.observer")
# This install registers no tools, so that a search has no drill to play. The learner's rule names some.
vars(import_module("usr.plugins.dspy_rlm.helpers.host.replay"))["fits"] = lambda *_: True
context.LOOP.call_soon_threadsafe(context.LOOP.stop)
wait_for(lambda: threading.active_count() == 1)


class Unavailable(Exception):
    status_code = 503


class Inside(Host):
    """The rig's driver, calling the host's web application directly. Its chats are not saved."""

    def __init__(self, chats: int = 4) -> None:
        self.provider_dead = False
        self.offset = 0.0
        self._draw = random.Random()
        observer._refs.seed()  # or every fork would draw the same message references
        setattr(models.ChatModel, "unified_call", self._reply)  # noqa: B010
        vars(context)["LOOP"] = loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, name="AgentContext", daemon=True).start()
        unsaved = type("Unsaved", (context.AgentContext,), {"save": lambda self: None})
        self.chats = [unsaved(AgentConfig(), f"chat{n}", data={"project": "demo"}) for n in range(chats)]
        extension.call_extensions_sync("startup_migration")
        self.service = sys.modules["dspy_rlm_running"].service
        self.service.clock = lambda: time.time() + self.offset
        self.login = {"username": "rig", "password": "rig"}
        self.http = httpx.Client(transport=httpx.WSGITransport(web.app), base_url="http://stand-in")
        self.http.post("/login", data=self.login)
        self.http.headers["X-CSRF-Token"] = self.http.get("/api/csrf_token").json()["token"]

    async def _reply(
        self, system_message: str = "", user_message: str = "", messages: Sequence[Any] = (), **_: object
    ) -> tuple[str, str]:
        await asyncio.sleep(0)  # the other chats get their turn
        if self.provider_dead:
            raise Unavailable
        said = [
            ("system", system_message),
            *((models.ROLES.get(m.type, m.type), m.content) for m in messages),
        ]
        items = [{"role": role, "content": text} for role, text in [*said, ("user", user_message)] if text]
        prompt = Prompt("scripted", tuple(wire.read_turns(items)))
        scripts = [learner] if ASKED in prompt.message else SCRIPTS
        return next(filter(None, (script(prompt) for script in scripts)), UTILITY_REPLY).text, ""

    def round(self, drift: bool = False) -> list[Future[str]]:
        """One message to every chat at once."""
        for chat in self.chats:
            chat.agent0.history.clear()
        texts = (f"{ASKED} ({self._draw.randbytes(4).hex()}). {DRIFT * drift}" for _ in self.chats)
        return [chat.communicate(UserMessage(text)) for chat, text in zip(self.chats, texts, strict=True)]

    def fix_next_round(self, seed: int) -> None:
        """The same messages for the same seed, and no tick of the service until it is asked to catch up.

        Left to the clock, a tick sometimes falls within a round and splits its facts over two commits.
        """
        vars(sys.modules[type(self.service).__module__])["TICK_SECONDS"] = None
        self.settle()
        observer._refs.seed(seed)
        self._draw.seed(f"text {seed}")

    def settle(self) -> None:
        """Wait until the plugin has nothing left to do by itself."""

        def idle() -> bool:
            self.service.catch_up()
            return not count("SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')")

        wait_for(idle, 90)

    def status(self) -> Json:
        reply: Json = self.api("status", {"context_id": "chat0"})
        return reply


def count(sql: str, *parameters: object) -> int:
    with reading(STATE) as db:
        return scalar(db, sql, *parameters)


def events(reason: str) -> int:
    sql = "SELECT count(*) FROM events JOIN records USING (ref) WHERE json_extract(body, '$.reason') = ?"
    return count(sql, reason)


def cli(*arguments: object) -> dict[str, Any]:
    with redirect_stdout(printed := io.StringIO()), redirect_stderr(printed):
        main(list(map(str, arguments)))
    reply: dict[str, Any] = json.loads(printed.getvalue().splitlines()[-1])
    return reply
