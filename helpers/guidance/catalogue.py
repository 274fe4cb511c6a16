"""The allowlist of rules, loaded from rules.yaml. No other text can become guidance."""

import json
from collections.abc import Mapping
from pathlib import Path
from string import Template
from types import MappingProxyType
from typing import Any

import yaml
from pydantic import Field

from ..evidence.kinds import Kind
from ..values import Value

Parameters = tuple[tuple[str, int | str], ...]  # pairs rather than a dict, so that choices can be hashed


def _load(name: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(name).read_text(encoding="utf-8"))


_CALLS = {
    f"calls_{tool}": "\n".join(
        f"To {purpose}: {json.dumps({'tool_name': tool, 'tool_args': arguments})}"
        for purpose, arguments in calls.items()
    )
    for tool, calls in _load("calls.yaml").items()
}
SHOWN_TOOLS = frozenset(name.removeprefix("calls_") for name in _CALLS)


def estimate_tokens(text: str) -> int:
    """A token for every four characters. Real tokenizers differ from model to model."""
    return -(-len(text) // 4)


class Rule(Value):
    id: str
    targets: tuple[Kind, ...] = Field(min_length=1)
    reason: str
    wordings: tuple[str, ...] = Field(min_length=1)  # best first
    parameters: Mapping[str, tuple[int | str, ...]] = {}  # the first value is the default
    tools: tuple[str, ...] = ()  # the tools that it is about; empty if it suits any

    @property
    def defaults(self) -> Parameters:
        return tuple((name, values[0]) for name, values in sorted(self.parameters.items()))

    @property
    def tokens(self) -> int:
        """What the first wording adds to every model call."""
        return estimate_tokens(self.render(0, self.defaults))

    def render(self, wording: int, parameters: Parameters) -> str:
        values = dict(parameters)
        if "tool" in values:
            values["calls"] = _CALLS[f"calls_{values['tool']}"]
        return Template(self.wordings[wording]).substitute(_CALLS | values)


RULES: Mapping[str, Rule] = MappingProxyType({entry["id"]: Rule(**entry) for entry in _load("rules.yaml")})
