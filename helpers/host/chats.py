"""What we read of the host's chats: ids and project names, never content."""

from typing import Any

from agent import AgentContext, AgentContextType
from helpers.notification import NotificationManager, NotificationPriority, NotificationType

from ..evidence.facts import UNASSIGNED

REPLAY_FLAG = "dspy_rlm_offline_replay"
PARENT_KEY = "_parallel_parent_context_id"


def project_of(context: Any) -> str:
    return str(context.get_data("project") or UNASSIGNED)


def model_choice(agent: Any) -> tuple[str, str, str]:
    """All that the host chooses an agent's models by."""
    context = agent.context
    return project_of(context), agent.config.profile, repr(context.get_data("chat_model_override"))


def parent_of(context: Any) -> Any:
    """The chat that started this parallel worker, or None."""
    parent = context.get_data(PARENT_KEY)
    return parent and AgentContext.get(parent)


def chats_in(project: str) -> list[str]:
    """The ids of a project's saved chats, parallel and child ones too."""
    return [
        context.id
        for context in AgentContext.all()
        if context.type is not AgentContextType.BACKGROUND and project_of(context) == project
    ]


def notify(message: str, good: bool) -> None:
    kind = NotificationType.SUCCESS if good else NotificationType.WARNING
    NotificationManager.send_notification(
        kind, NotificationPriority.NORMAL, message, "Self-Improvement", display_time=10
    )
