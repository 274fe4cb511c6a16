"""Content-free facts about what happened in chats."""
