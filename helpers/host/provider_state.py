"""In Responses mode the provider can hold a chat's state, system prompt included, and it is not sent again.

So no state may cross the start or the end of a message that has guidance. Other chats are left alone.
"""

from typing import Any

_STATE = "responses_state"
_GUIDED = "dspy_rlm_guided"  # saved with the chat, so that this also holds after a crash


def mark_guided(agent: Any) -> None:
    agent.data[_GUIDED] = True


def forget_guided_state(agent: Any, also: bool = False) -> None:
    """Forget the provider's state if it may hold guidance, or if `also` is true."""
    state = agent.data.get(_STATE)
    if (agent.data.pop(_GUIDED, False) or also) and isinstance(state, dict):
        # As the host does after the response tool. It keeps the rest to delete stored responses later.
        agent.data[_STATE] = {
            k: v for k, v in state.items() if k not in ("response_id", "previous_response_id")
        }
