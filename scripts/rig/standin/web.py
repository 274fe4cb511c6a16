"""The web server: login, CSRF, plugins' API handlers and web files."""

import asyncio
import json
import secrets
import traceback
from pathlib import Path
from typing import Any

from flask import Flask, Request, Response, abort, redirect, request, send_from_directory, session
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import InternalServerError

from rig.standin import plugins
from rig.standin.endpoints import ENDPOINTS

PAGE = Path(__file__).with_name("page")
LOGIN = dict(line.split("=", 1) for line in (plugins.ROOT / "usr/.env").read_text("utf-8").splitlines())

app = Flask(__name__, static_folder=PAGE, static_url_path="")
app.secret_key = secrets.token_hex()
app.config.update(
    SESSION_COOKIE_NAME=f"session_{secrets.token_hex(8)}",
    SESSION_COOKIE_SAMESITE="Lax",
)
_called: set[type] = set()


class ApiHandler:
    def __init__(self, app: Flask, thread_lock: object) -> None:
        self.app = app

    @classmethod
    def get_methods(cls) -> list[str]:
        return ["POST"]

    @classmethod
    def requires_auth(cls) -> bool:
        return True

    @classmethod
    def requires_csrf(cls) -> bool:
        return cls.requires_auth()

    async def process(self, input: dict[str, Any], request: Request) -> dict[str, Any] | Response:
        raise NotImplementedError

    async def handle_request(self, request: Request) -> Response:
        output = await self.process(_body(), request)
        return (
            output
            if isinstance(output, Response)
            else Response(json.dumps(output), mimetype="application/json")
        )


@app.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    given = request.form.get("username"), request.form.get("password")
    if given != (LOGIN["AUTH_LOGIN"], LOGIN["AUTH_PASSWORD"]):
        return app.send_static_file("login.html")
    session["authentication"] = "signed in"
    return redirect("/")


@app.get("/")
def index() -> ResponseReturnValue:
    _require_login()
    return app.send_static_file("index.html")


@app.get("/plugins/<name>/<path:path>")
@app.get("/usr/plugins/<name>/<path:path>")
def plugin_file(name: str, path: str) -> ResponseReturnValue:
    _require_login()
    for public in ("webui/", "extensions/webui/"):
        if path.startswith(public) and plugins.find_plugin_dir(name):
            return send_from_directory(plugins.FOLDER / name / public, path.removeprefix(public))
    return abort(403)


@app.get("/api/csrf_token")
def csrf_token() -> ResponseReturnValue:
    _require_login()
    return {"ok": True, "token": session.setdefault("csrf_token", secrets.token_urlsafe())}


@app.route("/api/<path:path>", methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
def api(path: str) -> ResponseReturnValue:
    handler = ApiHandler if path in ENDPOINTS else _plugin_handler(path)
    # As in Agent Zero, a plugin's handler has its method checked only until its first call.
    if request.method not in handler.get_methods() and (path in ENDPOINTS or handler not in _called):
        abort(405)
    _called.add(handler)
    if handler.requires_auth():
        _require_login()
    if handler.requires_csrf() and request.headers.get("X-CSRF-Token", "") != session.get("csrf_token"):
        abort(403)
    if path in ENDPOINTS:
        return {"ok": True, **(ENDPOINTS[path](_body()) or {})}
    return asyncio.run(handler(app, None).handle_request(request=request))


@app.errorhandler(500)
def show_traceback(error: InternalServerError) -> Response:
    return Response(traceback.format_exception(error.original_exception), 500, mimetype="text/plain")


def _body() -> Any:
    body = request.get_json(silent=True)
    return {} if body is None else body


def _plugin_handler(path: str) -> type[ApiHandler]:
    match path.split("/"):
        case ["plugins", plugin, name] if plugins.find_plugin_dir(plugin):
            file = plugins.FOLDER / plugin / "api" / f"{name}.py"
            if file.is_file() and (handler := plugins.load_class(file, ApiHandler)):
                return handler
    return abort(404)


def _require_login() -> None:
    if "authentication" not in session:
        abort(redirect("/login"))
