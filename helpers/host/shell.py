"""Judges a call to the shell tool, and teaches a new local bash to report each command's exit status."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ..evidence.kinds import Kind
from ..evidence.run import SUCCESS, UNKNOWN, Finding, Lane, failure
from .calls import TemplateCall

# The status travels in a terminal control sequence, which the host strips from what the model sees.
# The function hands `$?` on to the user's own PROMPT_COMMAND; `&& :` keeps `set -e` from acting on it,
# and the redirection hides it from `set -x`. This line leaves no other trace: it takes itself out of the
# history, and the user's PROMPT_COMMAND is put back only after the extra prompt that it causes.
_SET_UP = (
    r"""__a0_status() { local s=$?; printf '\033[7391;%dz' "$s"; return "$s"; }; """
    r"""__a0_hook='{ __a0_status && :; } >&2 2>/dev/null'$'\n'"${PROMPT_COMMAND-}"; """
    r"""PROMPT_COMMAND='__a0_status; PROMPT_COMMAND=$__a0_hook; unset __a0_hook'; """
    r"""history -d -1 2>/dev/null; :"""
)
_STATUS = re.compile(r"\x1b\[7391;(\d+)z")
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a]*\a")  # colours, modes and window titles
_TAIL = 4000  # characters; only the prompt follows the status
_LAST_CHUNKS = 8
_SET_UP_SECONDS = 3
_BY_STATUS = {
    0: SUCCESS,
    2: failure(Kind.COMMAND_USAGE),
    126: failure(Kind.NOT_EXECUTABLE),
    127: failure(Kind.COMMAND_NOT_FOUND),
}
_TIMEOUTS = ("fw.code.max_time.md", "fw.code.no_out_time.md", "fw.code.pause_time.md")


class ShellCall(TemplateCall):
    """Also a call to `input`, which types into a terminal through a shell tool of its own."""

    def __init__(self, agent: Any, lane: Lane, name: str, arguments: Mapping[str, object]) -> None:
        super().__init__(agent, lane, name, arguments)
        self._runtime = str(arguments.get("runtime", "")).lower().strip()
        self._sent = not hasattr(self.tool, "get_terminal_output")
        if not self._sent:
            self.spy(self.tool, "get_terminal_output", lambda *_: setattr(self, "_sent", True))

    def ask_for_status(self) -> None:
        original = self.tool.prepare_state

        async def prepare_state(*args: Any, **kwargs: Any) -> Any:
            known = [shell.session for shell in self._shells().values()]
            try:
                state = await original(*args, **kwargs)
            except BaseException as error:
                # The model is shown tracebacks, so this frame must not be in one.
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                raise
            with suppress(Exception):  # the status then stays unknown
                for shell in state.shells.values():
                    if shell.session not in known:
                        await _set_up(shell.session)
            return state

        self.replace(self.tool, "prepare_state", prepare_state)

    def judge(self) -> Finding | None:
        terminal, lane = int(self.arguments.get("session", 0)), self.lane  # type: ignore[call-overload]
        shell = self._shells().get(terminal)
        if self._runtime == "reset" or self.arguments.get("reset"):
            lane.terminal_freed(terminal, abandoned=True)
        if shell is None or self._runtime == "reset":
            return UNKNOWN
        if shell.running and not self._sent:
            return failure(Kind.BUSY_TERMINAL)
        if "fw.code.pause_dialog.md" in self.templates:
            lane.terminal_freed(terminal, abandoned=False)
            return failure(Kind.INPUT_PROMPT)
        if shell.running and any(template in self.templates for template in _TIMEOUTS):
            lane.left_running(terminal, self.stored_name, _ended_unread(shell.session))
            return None
        lane.terminal_freed(terminal, abandoned=False)
        if "fw.code.shell_exit.md" in self.templates:
            return failure(Kind.SHELL_DIED)
        finding = self._by_status(shell.session.full_output)
        if finding is SUCCESS:
            lane.terminal_worked(terminal)
        return finding

    def _by_status(self, output: object) -> Finding:
        statuses = _STATUS.findall(output[-_TAIL:]) if isinstance(output, str) else []
        # The host's Node wrapper exits 0 after an error too.
        if not statuses or (self._runtime == "nodejs" and statuses[-1] == "0"):
            return UNKNOWN
        return _BY_STATUS.get(int(statuses[-1]), failure(Kind.COMMAND_FAILED))

    def _shells(self) -> Mapping[int, Any]:
        return getattr(self.agent.get_data("_cet_state"), "shells", {})


def _ended_unread(session: Any) -> Callable[[], bool]:
    """Tells later whether a status waits in the output that the host has buffered but nobody has read."""
    buffer = getattr(getattr(session, "session", None), "_buf", None)
    chunks = getattr(buffer, "_queue", ())
    return lambda: bool(_STATUS.search("".join(list(chunks)[-_LAST_CHUNKS:])))


async def _set_up(session: Any) -> None:
    terminal = getattr(session, "session", None)  # an SSH session has none
    if terminal is None or not terminal.cmd.endswith("bash"):
        return
    # Read up to the next prompt, so that nothing of this shows in the first command's output.
    await terminal.sendline(_SET_UP)
    output, deadline = "", time.monotonic() + _SET_UP_SECONDS
    while time.monotonic() < deadline:
        output += await terminal.read_full_until_idle(idle_timeout=0.02, total_timeout=0.5)
        status = _STATUS.search(output)
        if status and _CONTROL.sub("", output[status.end() :]).strip():
            return
