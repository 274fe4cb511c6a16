"""Finds the tool call in a reply. Unlike Agent Zero's parser, this one takes strict JSON only."""

import json
import re
from typing import Any


def extract_tool_request(content: str) -> dict[str, Any] | None:
    """The call, if the whole reply is one."""
    try:
        request: dict[str, Any] = json.loads(content)
        normalize_tool_request(request)
    except ValueError:
        return None
    return request


def is_misformatted_tool_request(content: str) -> bool:
    return any(map(extract_tool_request, re.findall(r"```\w*(.*?)```", content, re.DOTALL)))


def normalize_tool_request(request: object) -> tuple[str, dict[str, Any]]:
    match request:
        case {"tool_name": str(name), "tool_args": dict(arguments)} if name:
            name, _, action = name.partition(":")
            return name, ({"action": action} if action else {}) | arguments
    raise ValueError("A call needs a tool_name and tool_args.")
