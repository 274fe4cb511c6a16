"""Notifications, kept in memory."""

from enum import Enum
from typing import Any

NotificationType = Enum(
    "NotificationType",
    {"INFO": "info", "SUCCESS": "success", "WARNING": "warning", "ERROR": "error", "PROGRESS": "progress"},
)
NotificationPriority = Enum("NotificationPriority", {"NORMAL": 10, "HIGH": 20})

history: list[dict[str, Any]] = []


class NotificationManager:
    @staticmethod
    def send_notification(
        type: NotificationType,
        priority: NotificationPriority,
        message: str,
        title: str = "",
        detail: str = "",
        display_time: int = 3,
        group: str = "",
        id: str = "",
    ) -> None:
        history[:] = [item for item in history if not id or item["id"] != id]
        kind = {"type": NotificationType(type).value, "priority": NotificationPriority(priority).value}
        history.append(
            kind | {"message": message, "title": title, "detail": detail, "group": group, "id": id}
        )
