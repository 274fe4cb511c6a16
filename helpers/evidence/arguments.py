"""What the stock tools require of their arguments. They answer a bad call with prose alone."""

from collections.abc import Callable, Mapping

Arguments = Mapping[str, object]


def _text(arguments: Arguments, *names: str) -> bool:
    return any(isinstance(arguments.get(name), str) for name in names)


def _word(arguments: Arguments, name: str) -> str:
    return str(arguments.get(name) or "").strip().lower()


def _shell(arguments: Arguments) -> bool:
    runtime = _word(arguments, "runtime")
    return runtime in ("output", "reset") or (
        runtime in ("terminal", "python", "nodejs") and _text(arguments, "code")
    )


def _editor(arguments: Arguments) -> bool:
    action = _word(arguments, "action")
    if not (arguments.get("path") and _text(arguments, "path")):
        return False
    if action == "patch":
        forms = [name for name in ("edits", "patch_text", "old_text") if arguments.get(name) is not None]
        edits = arguments.get("edits", [])
        edits_fit = edits is None or (isinstance(edits, list) and all(isinstance(e, dict) for e in edits))
        return len(forms) == 1 and bool(arguments[forms[0]]) and edits_fit
    return action == "read" or (action == "write" and isinstance(arguments.get("content"), str | None))


_COMPLETE: dict[str, Callable[[Arguments], bool]] = {
    "code_execution_tool": _shell,
    "text_editor": _editor,
    "response": lambda arguments: _text(arguments, "text", "message"),
    "call_subordinate": lambda arguments: bool(arguments.get("message")),
    "search_engine": lambda arguments: bool(arguments.get("query")),
    "parallel": lambda arguments: any(map(arguments.get, ("tool_calls", "calls", "items", "job_ids"))),
}
STOCK_TOOLS = frozenset(_COMPLETE)


def arguments_missing(tool: str, arguments: Arguments) -> bool:
    """Whether a call lacks what the tool cannot work without. False for tools that are not stock."""
    return tool in _COMPLETE and not _COMPLETE[tool](arguments)
