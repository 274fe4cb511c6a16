"""Chats. They share one event loop and are saved to disk."""

import asyncio
import json
import secrets
import threading
from concurrent.futures import Future
from enum import Enum
from typing import Any, ClassVar

from rig.standin.agent import Agent, AgentConfig, UserMessage
from rig.standin.extension import call_extensions_async, extensible
from rig.standin.history import History, Message
from rig.standin.plugins import ROOT

FOLDER = ROOT / "usr/chats"
LOOP = asyncio.new_event_loop()
threading.Thread(target=LOOP.run_forever, name="AgentContext", daemon=True).start()


class AgentContextType(Enum):
    USER = "user"
    TASK = "task"
    BACKGROUND = "background"


class AgentContext:
    _contexts: ClassVar[dict[str, "AgentContext"]] = {}

    def __init__(
        self,
        config: AgentConfig,
        id: str | None = None,
        name: str | None = None,
        type: AgentContextType = AgentContextType.USER,
        data: dict[str, Any] | None = None,
        output_data: dict[str, Any] | None = None,
        set_current: bool = False,
    ) -> None:
        self.config = config
        self.id = id or self.generate_id()
        self.name = name
        self.type = type
        self.data = data or {}
        self.output_data = output_data or {}
        self.task: Future[str] | None = None
        self.agent0 = Agent(0, config, self)
        self.streaming_agent: Agent | None = None
        self._contexts[self.id] = self

    @staticmethod
    def generate_id() -> str:
        return secrets.token_hex(4)

    @staticmethod
    def set_current(id: str) -> None:
        """Nothing here depends on which chat is current."""

    @classmethod
    def get(cls, id: str) -> "AgentContext | None":
        return cls._contexts.get(id)

    @classmethod
    def all(cls) -> "list[AgentContext]":
        return list(cls._contexts.values())

    @staticmethod
    @extensible
    def remove(id: str) -> None:
        context = AgentContext._contexts.pop(id, None)
        if context and context.task:
            context.task.cancel()

    def get_data(self, key: str) -> Any:
        return self.data.get(key)

    def set_data(self, key: str, value: Any) -> None:
        self.data[key] = value

    def get_output_data(self, key: str) -> Any:
        return self.output_data.get(key)

    def get_agent(self) -> Agent:
        return self.streaming_agent or self.agent0

    def is_running(self) -> bool:
        return bool(self.task and not self.task.done())

    @extensible
    def communicate(self, msg: UserMessage) -> Future[str]:
        if self.task and self.is_running():
            self.get_agent().intervention = msg
        else:
            self.task = asyncio.run_coroutine_threadsafe(self._process_chain(self.agent0, msg), LOOP)
        return self.task

    @extensible
    def kill_process(self) -> None:
        if self.task:
            self.task.cancel()

    @extensible
    def nudge(self) -> None:
        self.kill_process()
        self.communicate(UserMessage(self.agent0.read_prompt("fw.msg_nudge.md")))

    @extensible
    async def _process_chain(self, agent: Agent, msg: UserMessage) -> str:
        agent.hist_add_user_message(msg)
        try:
            answer = await agent.monologue()
        finally:
            self.save()
        await call_extensions_async("process_chain_end", agent, data={})
        return answer

    def save(self) -> None:
        if self.type is AgentContextType.BACKGROUND or self.id not in self._contexts:
            return
        chat = {
            "id": self.id,
            "name": self.name,
            "data": {key: value for key, value in self.data.items() if not key.startswith("_")},
            "output_data": self.output_data,
            "history": [vars(message) for message in self.agent0.history],
        }
        draft = FOLDER / self.id / "chat.draft"
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(chat), encoding="utf-8")
        draft.replace(draft.with_suffix(".json"))

    @classmethod
    def load_all(cls) -> None:
        for path in FOLDER.glob("*/chat.json"):
            chat = json.loads(path.read_bytes())
            history = History(Message(**message) for message in chat.pop("history"))
            cls(AgentConfig(), **chat).agent0.history = history
