"""The safe view: all that a search engine is told about a project's chats."""

from typing import Annotated

from pydantic import StringConstraints

from ..values import Value
from .kinds import Kind

TOOL_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,79}$"
ToolName = Annotated[str, StringConstraints(pattern=TOOL_NAME)]


class StepView(Value):
    tool: ToolName | None = None  # a registered tool; None for a reply or an invented name
    kind: Kind | None = None  # set when the step failed
    succeeded: bool = False  # neither this nor `kind`: unknown
    depth: int = 0  # 0 for the top agent


class SafeView(Value):
    """Recent messages under the incumbent profile, oldest first, each as its steps in order."""

    messages: tuple[tuple[StepView, ...], ...]
