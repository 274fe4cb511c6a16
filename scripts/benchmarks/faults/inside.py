"""A host, the scripted model and the plugin in this very process. No socket is opened."""

import asyncio
import gc
import io
import json
import random
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import httpx

from rig.host import Host, wait_for
from rig.model import wire
from rig.model.prompt import Json, Prompt, Reply, call, outage
from rig.model.scripts import DRIFT, NOTES, SCRIPTS, UTILITY_REPLY, learner, play
from usr.plugins.dspy_rlm.helpers.cli.main import main
from usr.plugins.dspy_rlm.helpers.store.database import reading, scalar
from usr.plugins.dspy_rlm.helpers.store.state import PLUGIN, State
from usr.plugins.dspy_rlm.helpers.trials.assignment import is_treated

STATE = State()
CONFIG = PLUGIN / "config.json"
ASKED, ANSWER = "Read my notes, please", "I have read the notes."
HOST = import_module(f"{__package__}.{'on_agent_zero' if Path('run_ui.py').exists() else 'on_stand_in'}")
_OURS = "usr.plugins.dspy_rlm.helpers.host"
provider_dead = threading.Event()


async def _model(messages: list[Json]) -> Reply:
    await asyncio.sleep(0)  # the other chats get their turn
    if provider_dead.is_set():
        return outage(503)
    prompt = Prompt("scripted", tuple(wire.read_turns(messages)))
    scripts = [learner] if ASKED in prompt.message else SCRIPTS
    return next(filter(None, (script(prompt) for script in scripts)), UTILITY_REPLY)


def _open_chats(number: int) -> list[Any]:
    from agent import AgentContext
    from initialize import initialize_agent

    return [AgentContext(initialize_agent(), f"chat{n}", data={"project": "demo"}) for n in range(number)]


def _load() -> Any:
    """Once, so that a fork starts at once. The host loads much of itself only for its first messages."""
    Path(NOTES).write_text("Water the plants on Friday.\n")
    HOST.load(_model)
    import_module(f"{_OURS}.plugin")
    # Arms follow the message alone, which `fix_next_round` seeds, and not the install's key or the time.
    serving = vars(import_module("usr.plugins.dspy_rlm.helpers.lifecycle.serving"))
    serving["is_treated"] = lambda _key, _trial, message, share: is_treated(b"rig", "", message, share)
    (entry := import_module(f"{_OURS}.entry")).stay_dormant()
    HOST.start()
    (chat,) = _open_chats(1)
    for text in (ASKED, play(call("read_file", path=NOTES))):
        HOST.send(chat, text).result()
    chat.remove(chat.id)
    del chat
    vars(entry)["_dormant"] = False
    HOST.end_threads()  # a fork would not inherit them
    wait_for(lambda: threading.active_count() == 1)
    gc.freeze()  # or each fork would copy every page to collect it
    return import_module(f"{_OURS}.observer")


observer = _load()


class Inside(Host):
    """The rig's driver, calling the host's web application directly. Its chats are not saved."""

    def __init__(self, chats: int = 4) -> None:
        self.offset = 0.0
        self._draw = random.Random()
        observer._refs.seed()  # or every fork would draw the same message references
        self.chats = _open_chats(chats)
        app = HOST.start()
        self.service = sys.modules["dspy_rlm_running"].service
        self.service.clock = lambda: time.time() + self.offset
        self.login = {"username": "rig", "password": "rig"}
        self.http = httpx.Client(transport=httpx.WSGITransport(app), base_url="http://localhost")
        self.http.post("/login", data=self.login)
        self.http.headers["X-CSRF-Token"] = self.http.get("/api/csrf_token").json()["token"]

    def round(self, drift: bool = False) -> list[Future[str]]:
        """One message to every chat at once, each with no history."""
        texts = (f"{ASKED} ({self._draw.randbytes(4).hex()}). {DRIFT * drift}" for _ in self.chats)
        return [HOST.send(chat, text) for chat, text in zip(self.chats, texts, strict=True)]

    def fix_next_round(self, seed: int) -> None:
        """The same messages for the same seed, and no tick of the service until it is asked to catch up.

        Left to the clock, a tick sometimes falls within a round and splits its facts over two commits.
        """
        vars(sys.modules[type(self.service).__module__])["TICK_SECONDS"] = None
        self.settle()
        observer._refs.seed(seed)
        self._draw.seed(f"text {seed}")

    def settle(self, queued: bool = True) -> None:
        """Wait until the plugin has nothing left to do by itself."""

        def idle() -> bool:
            self.service.catch_up()
            open_jobs = "SELECT count(*) FROM jobs WHERE state = 'running' OR (state = 'queued' AND ?)"
            return not count(open_jobs, queued)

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
