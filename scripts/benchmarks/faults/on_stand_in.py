"""What `inside` needs of the stand-in host."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from typing import Any

from flask import Flask

from rig.model.prompt import Json, Reply
from rig.standin import context, extension, models, names, web
from rig.standin.agent import UserMessage


class Unavailable(Exception):
    status_code = 503


def load(model: Callable[[list[Json]], Awaitable[Reply]]) -> None:
    async def unified_call(
        _: object,
        system_message: str = "",
        user_message: str = "",
        messages: Sequence[Any] = (),
        **__: object,
    ) -> tuple[str, str]:
        said = [(models.ROLES.get(message.type, message.type), message.content) for message in messages]
        said = [("system", system_message), *said, ("user", user_message)]
        reply = await model([{"role": role, "content": text} for role, text in said if text])
        if reply.status != 200:
            raise Unavailable
        return reply.text, ""

    names.publish()
    setattr(models.ChatModel, "unified_call", unified_call)  # noqa: B010
    setattr(context.AgentContext, "save", lambda _: None)  # noqa: B010
    end_threads()


def start() -> Flask:
    vars(context)["LOOP"] = loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="AgentContext", daemon=True).start()
    extension.call_extensions_sync("startup_migration")
    return web.app


def send(chat: Any, text: str) -> Future[str]:
    chat.agent0.history.clear()
    run: Future[str] = chat.communicate(UserMessage(text))
    return run


def end_threads() -> None:
    context.LOOP.call_soon_threadsafe(context.LOOP.stop)
