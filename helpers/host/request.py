"""One model call outside any chat, held to what was reserved for it. It blocks: use a plain thread."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from helpers import extract_tools, settings, tokens

from ..replay.model import Outage

TIMEOUT = 600  # seconds; a local model can take minutes to read the system prompt
VERSION_2 = hasattr(extract_tools, "extract_tool_request")

# Model settings that let the provider run tools of its own, that add calls or replies, or that keep them.
_DROPPED = {"tools", "tool_choice", "responses_builtin_tools", "mcp_servers", "plugins"}
_DROPPED |= {"web_search_options", "search_parameters", "enable_search"}
_DROPPED |= {"enable_web_search", "enable_web_scraping", "enable_x_search"}
_DROPPED |= {"fallbacks", "context_window_fallback_dict", "retry_policy", "n", "best_of"}
_NESTED = {"extra_body", "venice_parameters"}
_OUTPUT_LIMITS = {"max_tokens", "max_completion_tokens", "max_output_tokens"}


class _PastLimit(Exception):
    """Some providers ignore the output limit, and the host's proxy for ChatGPT accounts removes it."""


@dataclass
class Reply:
    text: str = ""
    reasoning: str = ""  # as much of it as the provider shows

    @property
    def tokens(self) -> int:
        return int(tokens.approximate_tokens(self.reasoning + self.text))


@dataclass(frozen=True)
class Request:
    """One model call that has not been sent, so that a budget can reserve it first."""

    model: Any
    messages: Sequence[Any]
    max_output_tokens: int
    functions: Sequence[Mapping[str, Any]] = ()  # declared to the provider, which cannot run them
    function_names: Mapping[str, str] = field(default_factory=dict)
    from_agent: bool = False

    @property
    def model_name(self) -> str:
        """In LiteLLM's form, as its price list has it."""
        return str(self.model.model_name)

    @property
    def prompt_tokens(self) -> int:
        """The host's own estimate, which includes a margin of a tenth."""
        sent = "\n".join(f"{message.type}: {message.content}" for message in self.messages)
        return int(tokens.approximate_tokens(sent + json.dumps(self.functions)))

    def send(self, timeout: float = TIMEOUT) -> str:
        return self.reply(timeout).text

    def reply(self, timeout: float = TIMEOUT) -> Reply:
        """Raises Outage, and never retries: each attempt needs its own reservation."""
        try:
            reply = asyncio.run(self._streamed(timeout))
        except Exception as error:
            raise Outage(f"The model call failed with {type(error).__name__}.") from error
        # A chat has no such limit, so a reply that reasoning left no room for is not the model's mistake.
        crowded = reply.tokens >= self.max_output_tokens and len(reply.reasoning) > len(reply.text)
        if not reply.text.strip() or (crowded and not self._is_whole_call(reply.text)):
            raise Outage("The model sent no whole reply. It may have spent its output limit on reasoning.")
        return reply

    async def _streamed(self, timeout: float) -> Reply:
        so_far, room = Reply(), self.max_output_tokens

        async def on_text(chunk: str, text: str) -> str | None:
            so_far.text = text
            # A chat stops reading once a call is whole, so what the model adds after it is no mistake.
            return text.strip() if self._is_whole_call(text) else None

        async def on_reasoning(chunk: str, reasoning: str) -> None:
            so_far.reasoning = reasoning

        async def on_tokens(chunk: str, count: int) -> None:
            nonlocal room
            room -= count
            if room < 0:
                raise _PastLimit

        callbacks = {
            "response_callback": on_text,
            "reasoning_callback": on_reasoning,
            "tokens_callback": on_tokens,
        }
        with suppress(_PastLimit):
            async with _hanging_up():
                so_far.text = await asyncio.wait_for(self._call(callbacks), timeout)
        return so_far

    async def _call(self, callbacks: dict[str, Any]) -> str:
        call = self._overrides() | callbacks
        call |= {"messages": list(self.messages), "explicit_caching": self.from_agent}
        if not VERSION_2:  # it would pass a None on to LiteLLM, where version 2 drops the setting
            kept = {key: value for key, value in self.model.kwargs.items() if key not in _DROPPED}
            given = {key: value for key, value in call.items() if value is not None}
            return str((await self.model.model_copy(update={"kwargs": kept}).unified_call(**given))[0])
        result = await self.model.unified_turn(
            **call, a0_responses_function_tools=list(self.functions), responses_state="local"
        )
        if result.function_calls:
            first = result.function_calls[0]
            tool = self.function_names.get(first.name, first.name)
            return json.dumps({"tool_name": tool, "tool_args": first.arguments})
        if not result.response and extract_tools.extract_tool_request(result.reasoning):
            return str(result.reasoning)
        return str(result.response)

    def _is_whole_call(self, text: str) -> bool:
        return bool(VERSION_2 and self.from_agent and extract_tools.extract_tool_request(text))

    def _overrides(self) -> dict[str, Any]:
        saved = configured(self.model)
        overrides: dict[str, Any] = dict.fromkeys(_DROPPED & saved.keys())
        overrides |= dict.fromkeys(_OUTPUT_LIMITS & saved.keys() or {"max_tokens"}, self.max_output_tokens)
        overrides |= dict.fromkeys({"store"} & saved.keys(), False)
        overrides |= {key: _harmless(saved[key]) for key in _NESTED & saved.keys()}
        return overrides | {"a0_retry_attempts": 0, "num_retries": 0, "max_retries": 0}


def configured(model: Any) -> dict[str, Any]:
    """The model's settings, over those that the user gave to every model."""
    return {**(settings.get_settings().get("litellm_global_kwargs") or {}), **model.kwargs}


def _harmless(body: object) -> object:
    if not isinstance(body, dict):
        return body
    kept = body.keys() - _DROPPED - _OUTPUT_LIMITS - {"store"}
    return {key: _harmless(body[key]) if key in _NESTED else body[key] for key in kept}


@asynccontextmanager
async def _hanging_up() -> AsyncIterator[None]:
    """Closes the streams that were left half read, or the provider would go on writing, and charging.

    asyncio would do that, but not under the host's `nest_asyncio`. The hooks are this thread's alone.
    """
    streams: list[Any] = []
    before = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=streams.append)
    try:
        yield
    finally:
        sys.set_asyncgen_hooks(*before)
        # Nothing in LiteLLM closes a Responses stream, so httpx's response is found through its reader.
        owners = [getattr(stream.ag_frame, "f_locals", {}).get("self") for stream in streams]
        responses: list[Any] = [owner for owner in owners if type(owner).__module__ == "httpx"]
        for each in (*streams, *responses):
            with suppress(Exception):
                await each.aclose()
        await asyncio.sleep(0)  # a socket closes on the loop's next turn
