"""Where the shims enter. Nothing raised behind this module reaches Agent Zero.

The host may drop our modules at any time, so what is running lives in a module of its own outside the
plugin's namespace, and every hook and route goes through the code that was loaded with it. This module
imports none of ours at the top, so that it can report one that fails to load.
"""

import importlib
import json
import sys
import threading
from collections import Counter
from contextlib import suppress
from types import ModuleType
from typing import Any

from flask import Request, Response
from helpers.api import ApiHandler
from helpers.extension import Extension

_PLUGIN = __name__.removesuffix(".helpers.host.entry")
_blank = ModuleType("dspy_rlm_running")
vars(_blank).update(lock=threading.RLock(), faults=Counter(), code=None, service=None)
_running: Any = sys.modules.setdefault(_blank.__name__, _blank)

# Both are forgotten with this module, which the host drops whenever a plugin is installed or removed.
_import_error: str | None = None
_dormant = False


def _code() -> Any:
    """The module `plugin`, or None if it cannot be imported."""
    global _import_error
    with _running.lock:
        if _running.code is None and _import_error is None:
            try:
                _running.code = importlib.import_module(f"{_PLUGIN}.helpers.host.plugin")
            except Exception as error:
                _import_error = type(error).__name__
                print(f"dspy_rlm: a module failed to import ({_import_error}), so the plugin is inactive.")
        return _running.code


def _service() -> Any:
    """The one service, started on first use. None during an update, which no chat should wait for."""
    if _running.service is None or _running.service.ended:
        if not _running.lock.acquire(blocking=False):
            _running.faults["hooks_skipped_while_loading"] += 1
            return None
        try:
            if (_running.service is None or _running.service.ended) and not _dormant and _code():
                _running.service = _running.code.start(_running.faults)
        finally:
            _running.lock.release()
    return _running.service


def extension(module: str, hook: str) -> type:
    """An extension that calls the observer's method `hook`. The host knows it by its module's name."""

    def execute(self: Any, **kwargs: Any) -> None:
        try:
            if service := _service():
                getattr(service.observer, hook)(self.agent, **kwargs)
        except Exception as error:
            _running.faults[f"{hook}.{type(error).__name__}"] += 1

    return type("Hook", (Extension,), {"execute": execute, "__module__": module})


def route(name: str) -> type:
    """A handler for the route `name`. It replaces the host's request handling, which shows tracebacks."""

    async def handle_request(self: Any, request: Request) -> Response:
        reason = "plugin_import_failed"
        try:
            if code := _code():
                return code.answer(name, request, _running.service, _running.faults)  # type: ignore[no-any-return]
        except Exception as error:
            _running.faults[f"{name}.{type(error).__name__}"] += 1
            reason = "internal_error"
        body = {
            "ok": False,
            "plugin_state": "blocked",
            "reason_code": reason,
            "reason_codes": [reason],
            "message": "The plugin hit a fault of its own. Chats are not affected.",
        }
        return Response(json.dumps(body), 503, mimetype="application/json")

    return type("Handler", (ApiHandler,), {"handle_request": handle_request, "process": None})


def stop() -> None:
    with _running.lock:
        service, _running.service, _running.code = _running.service, None, None
        if service:
            service.stop()


def installed() -> None:
    """After an install or an update, run the code that is now on disk."""
    global _import_error, _dormant
    with suppress(Exception), _running.lock:
        stop()
        for name in [name for name in sys.modules if f"{name}.".startswith(f"{_PLUGIN}.helpers.")]:
            del sys.modules[name]
        importlib.invalidate_caches()
        _import_error, _dormant = None, False
        _service().wait_until_ready()
    set_up_worker()


def set_up_worker() -> None:
    with suppress(Exception):
        _service().searches.set_up()


def stay_dormant() -> None:
    """Let no hook start the service in this process."""
    global _dormant
    _dormant = True


def uninstalling() -> None:
    stay_dormant()
    with suppress(Exception):
        code = _code()
        stop()
        code.worker_environment().remove()
        code.SPARE_BACKLOG.unlink(missing_ok=True)  # left by an earlier process, if the plugin is off


def checked(settings: object) -> object:
    """Settings that are about to be saved. Raises, naming the field, if they are not valid."""
    if code := _code():
        code.parse_settings(settings)
    return settings
