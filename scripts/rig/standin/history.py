"""A chat's messages, and the prompt made from them."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass
class Message:
    ai: bool
    content: Any
    id: str


class History(list[Message]):
    def output(self) -> list[dict[str, Any]]:
        return [{"ai": message.ai, "content": message.content} for message in self]


@dataclass
class PromptMessage:
    """Shaped like a LangChain message."""

    type: str
    content: str


def output_langchain(messages: list[dict[str, Any]]) -> list[PromptMessage]:
    return [
        PromptMessage("ai", said["content"])
        if said["ai"]
        else PromptMessage("human", json.dumps(said["content"]))
        for said in messages
    ]
