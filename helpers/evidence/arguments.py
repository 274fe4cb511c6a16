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
    if action == "write" and "content" not in arguments:  # the host writes an empty file, and reports success
        return not _text(arguments, "text", "contents", "data", "body", "code", "file_text", "new_text")
    return action == "read" or (action == "write" and isinstance(arguments["content"], str | None))


def _parallel(arguments: Arguments) -> bool:
    calls = next((arguments[name] for name in ("tool_calls", "calls", "items") if name in arguments), None)
    if isinstance(calls, list):
        return bool(calls) and all(isinstance(c, dict) and c.get("tool_name") != "parallel" for c in calls)
    return bool(arguments.get("job_ids")) if calls is None else isinstance(calls, str)


def _any_of(*names: str) -> Callable[[Arguments], bool]:
    return lambda arguments: any(map(arguments.get, names))


_COMPLETE: dict[str, Callable[[Arguments], bool]] = {
    "code_execution_tool": _shell,
    "text_editor": _editor,
    "response": lambda arguments: _text(arguments, "text", "message"),
    "call_subordinate": _any_of("message"),
    "search_engine": _any_of("query"),
    "parallel": _parallel,
    "wait": _any_of("seconds", "minutes", "hours", "days", "until"),
    "notify_user": _any_of("message"),
    "memory_save": _any_of("text"),
    "memory_delete": _any_of("ids"),
}
STOCK_TOOLS = frozenset(_COMPLETE)


def arguments_missing(tool: str, arguments: Arguments) -> bool:
    """Whether a call lacks what the tool cannot work without. False for tools that are not stock."""
    return tool in _COMPLETE and not _COMPLETE[tool](arguments)
