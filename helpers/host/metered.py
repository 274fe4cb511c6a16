"""A search's model calls: each waits for live chats to finish, is reserved, and only then is sent."""

import time
from collections.abc import Sequence
from copy import copy
from threading import Event
from typing import Any

import litellm
from agent import AgentContext

from ..reasons import Reason, Refusal
from ..replay.model import Turn
from ..search.budget import Budget, Price
from ..search.protocol import Ask
from ..search.supervisor import Cancelled
from ..settings import Settings, analyst_name
from ..tasks.scoring import Tested
from .replay import HostModel
from .request import Request

YIELD_SECONDS = 120  # the longest that one call waits, so that an install that is never idle still learns


class Metered:
    def __init__(self, host: HostModel, budget: Budget, settings: Settings, cancel: Event) -> None:
        self.tools, self.parse = host.tools, host.parse
        self._host, self._budget, self._analyst, self._cancel = host, budget, analyst_name(settings), cancel
        bare = host.request("", ())
        price, plain = _listed(bare.model_name)
        budget.expect(price.of(bare.prompt_tokens, 0 if plain else bare.max_output_tokens))

    def ask(self, guidance: str, turns: Sequence[Turn]) -> str:
        return self._send(self._host.request(guidance, turns))

    def analyst(self, ask: Ask) -> str:
        try:
            request = self._host.completion(ask.turns, self._analyst)
        except ValueError:
            raise Refusal(Reason.ANALYST_UNKNOWN) from None
        return self._send(request)

    def _send(self, request: Request) -> str:
        deadline = time.monotonic() + YIELD_SECONDS
        while any(chat.is_running() for chat in AgentContext.all()) and time.monotonic() < deadline:
            if self._cancel.wait(0.02):
                break
        if self._cancel.is_set():
            raise Cancelled
        price, plain = _listed(request.model_name)
        settle = self._budget.reserve(request.prompt_tokens, request.max_output_tokens, price)
        reply = request.reply()
        # Reasoning is paid for but not seen, so a model that may reason is charged its whole output limit.
        settle(reply.tokens if plain else request.max_output_tokens)
        return reply.text


def _listed(name: str) -> tuple[Price, bool]:
    """A model's price, and whether it is known not to reason. A gateway's may be listed under its maker."""
    names = (name.split("/", prefixes)[-1] for prefixes in range(3))
    listed: dict[str, Any] = next(filter(None, map(litellm.model_cost.get, names)), {})
    # A prompt that is written to the provider's cache can cost more than one that is not.
    prompt = max(listed.get(key) or 0 for key in ("input_cost_per_token", "cache_creation_input_token_cost"))
    plain = bool(listed) and not listed.get("supports_reasoning")
    return Price(prompt, listed.get("output_cost_per_token") or 0), plain


def tested(host: HostModel, budget: Budget, settings: Settings, cancel: Event, system: list[str]) -> Tested:
    """The same models for scoring tasks, under these parts of a system prompt."""
    host = copy(host)
    host.system = system
    model = Metered(host, budget, settings, cancel)
    return host.tested(model, lambda turns: model.analyst(Ask(turns=turns)), analyst_name(settings))
