"""Judges one tool call from structure: classes, flags and the templates that the tool renders."""

import dis
import inspect
import re
import traceback
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

from ..evidence.arguments import arguments_missing
from ..evidence.facts import Result, error_class
from ..evidence.kinds import Kind
from ..evidence.run import ANSWER_TOOL, SUCCESS, UNKNOWN, Finding, Lane, failure
from ..evidence.summary import TOOL_NAME
from .signals import HOST

OVERSIZED = 50_000  # characters

_IS_TOOL_NAME = re.compile(TOOL_NAME).fullmatch
_UNREACHABLE = {"ConnectionError", "TimeoutError", "TransportError", "ClientConnectionError", "URLError"}
_USER_CODE = str(HOST / "usr")
_EDITOR = {
    "patch_need_read": failure(Kind.PATCH_WITHOUT_READ),
    "patch_stale_read": failure(Kind.STALE_PATCH),
    "read_error": failure(Kind.READ_FAILED),
    "write_error": failure(Kind.WRITE_FAILED),
    "patch_error": failure(Kind.PATCH_FAILED),
    "read_ok": SUCCESS,
    "write_ok": SUCCESS,
    "patch_ok": SUCCESS,
}


def is_a(thing: object, *names: str) -> bool:
    """By class name, because the host loads a tool's file anew for each call."""
    return any(kind.__name__ in names for kind in type(thing).__mro__)


def raising_code(error: BaseException) -> CodeType:
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1].f_code


class Call:
    """A call to a tool that gives no signal of its own."""

    def __init__(self, agent: Any, lane: Lane, name: str, arguments: Mapping[str, object]) -> None:
        self.agent, self.lane, self.name, self.arguments = agent, lane, name, dict(arguments)
        self.tool = agent.loop_data.current_tool
        self.stored_name = name if self.tool and _IS_TOOL_NAME(name) else None
        self._spies: list[tuple[object, str, object]] = []

    def returned(self, response: Any) -> None:
        self.release()
        flags = response.additional or {}
        if flags.get("hard_failure") is True:
            finding: Finding | None = failure(Kind.HARD_FAILURE)
        elif isinstance(flags.get("success"), bool):
            finding = SUCCESS if flags["success"] else failure(Kind.TOOL_FAILED)
        else:
            finding = self._refined(self.judge(), response.message)
        if finding:
            self._record(finding)

    def raised(self, error: BaseException) -> None:
        self.release()
        if is_a(error, "RepairableException") or self._lacks_arguments() or self._choked_on_arguments(error):
            kind = Kind.BAD_ARGUMENTS
        else:
            kind = Kind.TOOL_UNREACHABLE if is_a(error, *_UNREACHABLE) else Kind.TOOL_EXCEPTION
        self._record(failure(kind, error_class(error)))

    def interrupted(self) -> None:
        self.release()
        self._record(UNKNOWN)

    def judge(self) -> Finding | None:
        """None if the step is left open, to be judged by what the agent does next."""
        return SUCCESS if self.name == ANSWER_TOOL else UNKNOWN

    def spy(self, target: object, method: str, seen: Callable[..., None]) -> None:
        """Until the call ends, tell `seen` about each use of one object's method."""
        original = getattr(target, method)

        def spied(*args: Any, **kwargs: Any) -> Any:
            seen(*args, *kwargs.values())
            return original(*args, **kwargs)

        self.replace(target, method, spied)

    def replace(self, target: object, method: str, replacement: object) -> None:
        self._spies.append((target, method, vars(target).get(method)))
        setattr(target, method, replacement)

    def release(self) -> None:
        while self._spies:
            target, method, patched = self._spies.pop()
            vars(target).pop(method, None)
            if patched:  # by someone else, before us
                setattr(target, method, patched)

    def _record(self, finding: Finding) -> None:
        self.lane.called(self.name, self.arguments, self.stored_name, finding)

    def _refined(self, finding: Finding | None, output: object) -> Finding | None:
        if self._lacks_arguments():
            return failure(Kind.BAD_ARGUMENTS)
        oversized = self.name != ANSWER_TOOL and isinstance(output, str) and len(output) > OVERSIZED
        if finding and finding.result is not Result.FAILURE and oversized:
            return failure(Kind.OVERSIZED_OUTPUT)
        return finding

    def _lacks_arguments(self) -> bool:
        action = getattr(self.tool, "method", None)  # older hosts take it from the tool's name
        arguments = {"action": action, **self.arguments} if action else self.arguments
        return self._is_bundled() and arguments_missing(self.name, arguments)

    def _is_bundled(self) -> bool:
        return bool(self.tool) and not self._code().co_filename.startswith(_USER_CODE)

    def _code(self) -> Any:
        return type(self.tool).execute.__code__

    def _choked_on_arguments(self, error: BaseException) -> bool:
        if not self.tool or not isinstance(error, KeyError | TypeError | ValueError | AttributeError):
            return False
        try:
            inspect.signature(self.tool.execute).bind(**self.arguments)
        except TypeError:
            return True
        if raising_code(error).co_filename != self._code().co_filename:
            return False
        # A missing key may be a service's, and any error in someone else's tool may be its own bug.
        return _indexed_arguments(error) if isinstance(error, KeyError) else self._is_bundled()


def _indexed_arguments(error: BaseException) -> bool:
    """Whether the failing instruction was `self.args["name"]` or `kwargs["name"]`."""
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    before = [each for each in dis.get_instructions(last.tb_frame.f_code) if each.offset < last.tb_lasti]
    loaded = before[-2].argval  # a pair, where Python has fused two instructions
    return (loaded[-1] if isinstance(loaded, tuple) else loaded) in ("args", "kwargs")


class UnknownCall(Call):
    def __init__(self, agent: Any, lane: Lane, name: str, arguments: Mapping[str, object]) -> None:
        super().__init__(agent, lane, name, arguments)
        self.stored_name = None  # the model wrote it

    def judge(self) -> Finding:
        return failure(Kind.UNKNOWN_TOOL)

    def _lacks_arguments(self) -> bool:
        return False


class UnloadableCall(Call):
    """The tool exists, but its file fails to import."""

    def judge(self) -> Finding:
        return failure(Kind.TOOL_EXCEPTION, "ImportError")


class TemplateCall(Call):
    """A call whose tool says what happened by the prompt templates that it renders."""

    def __init__(self, agent: Any, lane: Lane, name: str, arguments: Mapping[str, object]) -> None:
        super().__init__(agent, lane, name, arguments)
        self.templates: list[object] = []
        self.spy(agent, "read_prompt", lambda file, *_: self.templates.append(file))


class EditorCall(TemplateCall):
    def judge(self) -> Finding:
        found = (
            finding for name, finding in _EDITOR.items() if f"fw.text_editor.{name}.md" in self.templates
        )
        return next(found, UNKNOWN)


class McpCall(Call):
    """The host formats a result only if the server answered."""

    def __init__(self, agent: Any, lane: Lane, name: str, arguments: Mapping[str, object]) -> None:
        super().__init__(agent, lane, name, arguments)
        self._results: list[object] = []
        self.spy(self.tool, "_format_tool_result", lambda result, *_: self._results.append(result))

    def judge(self) -> Finding:
        if not self._results:
            return failure(Kind.MCP_TRANSPORT)
        return failure(Kind.MCP_ERROR) if getattr(self._results[0], "isError", False) else SUCCESS
