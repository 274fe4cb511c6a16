"""The safe view: all that a search engine is told about a project's chats."""

from typing import Annotated, Any

from pydantic import SerializerFunctionWrapHandler, StringConstraints, model_serializer

from ..values import Value
from .facts import STOCK_AGENTS
from .kinds import Kind

TOOL_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,79}$"
ToolName = Annotated[str, StringConstraints(pattern=TOOL_NAME)]
AgentName = Annotated[str, StringConstraints(pattern=f"^({'|'.join(STOCK_AGENTS)}|own-[0-9a-f]{{8}})$")]


class OfAgent(Value):
    agent: AgentName | None = None  # an Agent Zero profile, as `Names.agent` gives it

    @model_serializer(mode="wrap")
    def _dump(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Left out when there is none, so that a record stored without it keeps its digest."""
        return {name: value for name, value in handler(self).items() if name != "agent" or value}


class StepView(OfAgent):
    tool: ToolName | None = None  # a registered tool; None for a reply or an invented name
    kind: Kind | None = None  # set when the step failed
    succeeded: bool = False  # neither this nor `kind`: unknown
    depth: int = 0  # 0 for the top agent


class SafeView(Value):
    """Recent messages under the incumbent profile, oldest first, each as its steps in order."""

    messages: tuple[tuple[StepView, ...], ...]
