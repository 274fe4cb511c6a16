"""What the plugin has recorded about a chat, read from its store."""

import json
import subprocess
import sys
from typing import Any

from rig.host import Host, wait_for
from usr.plugins.dspy_rlm.helpers.authority.keys import read_names
from usr.plugins.dspy_rlm.helpers.reasons import Refusal
from usr.plugins.dspy_rlm.helpers.store.database import reading
from usr.plugins.dspy_rlm.helpers.store.state import State


def rows(host: Host, sql: str, chat: str | None = None) -> list[Any]:
    """The rows of a query, in which `?` stands for the chat. No rows while there is no store."""
    state = State(host.state_dir)
    try:
        with reading(state) as db:
            return db.execute(sql, [read_names(state).chat(chat)] if chat else []).fetchall()
    except Refusal:
        return []


def messages(host: Host, chat: str, count: int = 1) -> list[dict[str, Any]]:
    """Wait until the chat has this many closed messages, and return all that it has."""
    columns = ["ending", "iterations", "depth", "interventions", "outcome"]
    sql = f"SELECT {', '.join(columns)} FROM messages WHERE chat = ? ORDER BY seq"
    wait_for(lambda: len(rows(host, sql, chat)) >= count)
    found = [dict(zip(columns, row, strict=True)) for row in rows(host, sql, chat)]
    return [each | {"outcome": json.loads(each["outcome"])} for each in found]


def steps(host: Host, chat: str) -> list[str]:
    """Each step's failure kind, or else `success` or `unknown`."""
    return [
        row[0]
        for row in rows(host, "SELECT coalesce(kind, result) FROM steps WHERE chat = ? ORDER BY seq", chat)
    ]


def cli(host: Host, *arguments: object) -> dict[str, Any]:
    """The reply of the installed command line, whether it succeeded or not."""
    command = [sys.executable, host.plugin_dir / "scripts/a0_local_authority.py", *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    reply: dict[str, Any] = json.loads(done.stderr if done.returncode else done.stdout)
    return reply
