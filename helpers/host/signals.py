"""Which of the host's signals exist here. Some are private seams, and a missing one reads as unknown."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Self

from ..store.state import PLUGIN

HOST = PLUGIN.parent.parent.parent
_SHELL = "plugins/_code_execution/tools/code_execution_tool.py"
_USER_TOOLS = ("tools", "plugins/*/tools", "agents/*/tools", "projects/*/.a0proj/tools")


class Signal(StrEnum):
    """Each is found by the seams that the host's source must contain."""

    label: str
    file: str
    seams: tuple[str, ...]

    def __new__(cls, value: str, label: str, file: str, *seams: str) -> Self:
        signal = str.__new__(cls, value)
        signal._value_, signal.label, signal.file, signal.seams = value, label, file, seams
        return signal

    REPLIES = "replies", "Unusable replies", "agent.py", "chat_model_call_after", "def hist_add_warning"
    TOOLS = "tools", "Tool calls", "agent.py", "tool_execute_before", "tool_execute_after", "current_tool"
    EXCEPTIONS = "exceptions", "Exceptions and outages", "agent.py", "def handle_exception"
    TOKENS = "tokens", "Token estimates", "agent.py", '"ctx_window"'
    EDITOR = "editor", "Editor errors", "plugins/_text_editor/tools/text_editor.py", "fw.text_editor."
    MCP = "mcp", "MCP errors", "helpers/mcp_handler.py", "self._format_tool_result("
    SHELL = (
        "shell",
        "Hung and busy terminals",
        _SHELL,
        '"_cet_state"',
        "self.get_terminal_output(",
        "fw.code.",
    )
    EXIT_STATUS = "exit_status", "Command exit status", _SHELL, '"_cet_state"', "self.prepare_state("
    SHELL_EXIT = "shell_exit", "Shells that exit", _SHELL, "fw.code.shell_exit.md"
    PARALLEL = "parallel", "Parallel workers", "helpers/parallel_tools.py", '"_parallel_parent_context_id"'


class Survey(NamedTuple):
    signals: frozenset[Signal] = frozenset()
    user_tools: frozenset[str] = frozenset()  # a call to one of these is no invention, even if it is broken


def survey() -> Survey:
    sources = {signal.file: _source(HOST / signal.file) for signal in Signal}
    return Survey(
        frozenset(signal for signal in Signal if all(seam in sources[signal.file] for seam in signal.seams)),
        frozenset(path.stem for folder in _USER_TOOLS for path in (HOST / "usr").glob(f"{folder}/*.py")),
    )


def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""
