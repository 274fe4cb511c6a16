"""The model layer: chat completions over HTTP, with LiteLLM's names for errors."""

import asyncio
import json
import os
from http.client import HTTPConnection
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

URL = os.environ["RIG_MODEL_URL"]
ERROR_NAMES = {
    400: "BadRequestError",
    401: "AuthenticationError",
    429: "RateLimitError",
    500: "InternalServerError",
    503: "ServiceUnavailableError",
}
ROLES = {"human": "user", "ai": "assistant"}


class ChatModel:
    def __init__(self, config: dict[str, Any]) -> None:
        self.name = config["name"]
        self.model_name = f"openai/{self.name}"
        self.kwargs = {"api_base": URL, "a0_api_mode": "chat"}
        self.a0_model_conf = SimpleNamespace(**config)

    async def unified_turn(self, **call: Any) -> SimpleNamespace:
        response, reasoning = await self.unified_call(**call)
        return SimpleNamespace(response=response, reasoning=reasoning, function_calls=[])

    async def unified_call(
        self,
        system_message: str = "",
        user_message: str = "",
        messages: list[Any] | None = None,
        a0_retry_attempts: int = 2,
        **_: Any,
    ) -> tuple[str, str]:
        turns = [
            {"role": ROLES.get(message.type, message.type), "content": message.content}
            for message in messages or []
        ]
        if system_message:
            turns.insert(0, {"role": "system", "content": system_message})
        if user_message:
            turns.append({"role": "user", "content": user_message})
        request = json.dumps({"model": self.name, "messages": turns})
        for _attempt in range(1 + a0_retry_attempts):
            status, body = await asyncio.to_thread(_post, request)
            if status == 200:
                return body["choices"][0]["message"]["content"], ""
            if status != 429 and status < 500:
                break
        overflowed = body["error"]["code"] == "context_length_exceeded"
        name = "ContextWindowExceededError" if overflowed else ERROR_NAMES.get(status, "APIError")
        members = {"status_code": status, "__module__": "litellm.exceptions"}
        raise type(name, (Exception,), members)(body["error"]["message"])


def get_chat_model_config(agent: Any = None) -> dict[str, Any]:
    usual = {"provider": "other", "name": "scripted", "api_base": URL, "ctx_length": 1_000_000, "kwargs": {}}
    return usual | ((agent and agent.context.get_data("chat_model_override")) or {})


def get_utility_model_config(agent: Any = None) -> dict[str, Any]:
    return get_chat_model_config() | {"name": "scripted-utility"}


def get_chat_model(provider: str, name: str) -> ChatModel:
    return ChatModel({"provider": provider, "name": name})


def build_chat_model(agent: Any = None) -> ChatModel:
    return ChatModel(get_chat_model_config())


def build_utility_model(agent: Any = None) -> ChatModel:
    return ChatModel(get_utility_model_config())


def _post(request: str) -> tuple[int, Any]:
    address = urlsplit(URL)
    connection = HTTPConnection(address.netloc)
    try:
        connection.request("POST", f"{address.path}/chat/completions", request.encode())
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()
